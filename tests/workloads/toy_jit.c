// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * toy_jit [SECONDS private|shared|memfd|file]: runs code that it made itself, in that kind of
 * memory, for three times SECONDS: one function that it announces, two that it announces at one
 * address, and one that it keeps quiet about.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGE 4096

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static char *map_code(const char *memory)
{
	static char page[PAGE];
	int is_file = !strcmp(memory, "file"), fd = -1;
	int sharing = is_file || !strcmp(memory, "private") ? MAP_PRIVATE : MAP_SHARED;
	char *code;

	for (size_t at = 0; at < PAGE; at += 64)
		memcpy(page + at, count_down, sizeof(count_down));
	if (is_file || !strcmp(memory, "memfd")) {
		fd = is_file ? open("code.bin", O_RDWR | O_CREAT, 0600) : memfd_create("code", 0);
		if (pwrite(fd, page, PAGE, PAGE) != PAGE)
			return MAP_FAILED;
		return mmap(NULL, PAGE, PROT_READ | PROT_EXEC, sharing, fd, PAGE);
	}
	code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, sharing | MAP_ANONYMOUS, fd, 0);
	return code == MAP_FAILED ? code : memcpy(code, page, PAGE);
}

static void announce(FILE *map, const char *place, size_t size, const char *name)
{
	fprintf(map, "%lx %zx %s\n", (unsigned long)place, size, name);
	fflush(map);
}

static void run(const char *place, double seconds)
{
	double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds;

	while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long))place)(1000000);
}

int main(int argc, char **argv)
{
	double seconds = argc > 2 ? strtod(argv[1], NULL) : 1;
	char *code = map_code(argc > 2 ? argv[2] : "private"), path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "we");
	if (!map || code == MAP_FAILED)
		err(EXIT_FAILURE, "cannot set up");
	announce(map, code, sizeof(count_down), "jit_alone");
	run(code, seconds);
	announce(map, code + 64, 48, "jit_a");
	announce(map, code + 64, sizeof(count_down), "jit_b");
	announce(map, code + 96, 16, "never_ran");
	run(code + 64, seconds);
	run(code + 128, seconds);
	fclose(map);
	return EXIT_SUCCESS;
}
