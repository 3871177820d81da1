// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fixed_load kernel|user ROUNDS: does a fixed amount of work after a warm-up, and prints the
 * nanoseconds that it took. A round is about a million instructions.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define WARM_UP_ROUNDS 400

static void use_files(void)
{
	static char block[1024];

	for (int i = 0; i < 100; i++) {
		int fd = open("/dev/shm/fixed_load", O_RDWR | O_CREAT, 0600);

		if (pwrite(fd, block, sizeof(block), 0) < 0 ||
		    pread(fd, block, sizeof(block), 0) < 0)
			err(EXIT_FAILURE, "/dev/shm/fixed_load");
		close(fd);
	}
}

static __attribute__((noinline)) int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void compute(void)
{
	for (volatile int i = 0; i < 4000; i++)
		i += fibonacci(5 + (i < 0)) < 0;
}

int main(int argc, char **argv)
{
	void (*round)(void) = argc > 1 && !strcmp(argv[1], "kernel") ? use_files : compute;
	long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	double start;

	for (int i = 0; i < WARM_UP_ROUNDS; i++)
		round();
	start = seconds_of(CLOCK_MONOTONIC);
	while (rounds-- > 0)
		round();
	printf("%.0f\n", (seconds_of(CLOCK_MONOTONIC) - start) * 1e9);
	return EXIT_SUCCESS;
}
