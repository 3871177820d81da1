// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * two_views GIB PAGES MILLISECONDS: a JIT that keeps its code in a sparse memory file of GIB
 * gibibytes. It writes each page through one mapping, and runs it for a while through a private
 * one. Every new page changes the file's time.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGE 4096

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static char *view(int file, size_t size, int protection, int sharing)
{
	char *start = mmap(NULL, size, protection, sharing, file, 0);

	if (start == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map the file");
	return start;
}

int main(int argc, char **argv)
{
	int file = memfd_create("two_views", 0);
	char *writable, *executable;
	size_t size;

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: two_views GIB PAGES MILLISECONDS");
	if (file < 0 || ftruncate(file, strtoll(argv[1], NULL, 10) << 30) < 0)
		err(EXIT_FAILURE, "cannot make the file");
	size = strtoul(argv[2], NULL, 10) * PAGE;
	writable = view(file, size, PROT_READ | PROT_WRITE, MAP_SHARED);
	executable = view(file, size, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	for (size_t at = 0; at < size; at += PAGE) {
		double end = seconds_of(CLOCK_MONOTONIC) + strtod(argv[3], NULL) / 1000;

		memcpy(writable + at, count_down, sizeof(count_down));
		while (seconds_of(CLOCK_MONOTONIC) < end)
			((void (*)(long))(executable + at))(100000);
	}
	return EXIT_SUCCESS;
}
