// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs code that it made itself: one function that it announces, two that it announces at one
 * address, and one that it keeps quiet about.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static void run(FILE *map, char *place, const char *name, double seconds)
{
	double end = seconds_of(CLOCK_MONOTONIC) + seconds;

	memcpy(place, count_down, sizeof(count_down));
	if (name)
		fprintf(map, "%lx %zx %s\n", (unsigned long)place, sizeof(count_down), name);
	fflush(map);
	while (seconds_of(CLOCK_MONOTONIC) < end)
		((void (*)(long))place)(1000000);
}

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "we");
	if (!map || code == MAP_FAILED)
		err(EXIT_FAILURE, "cannot set up");
	run(map, code, "jit_alone", 1);
	run(map, code + 64, "jit_a", 0.3);
	run(map, code + 64, "jit_b", 0.7);
	run(map, code + 128, NULL, 1);
	fclose(map);
	return EXIT_SUCCESS;
}
