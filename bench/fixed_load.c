// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * fixed_load kernel|user|changing|ping-pong|syscall|open ROUNDS: does a fixed amount of work after
 * a warm-up, and prints the nanoseconds that it took. A round is about a million instructions. The
 * first two loads repeat a few stacks, and the third hardly ever has the same one twice. A round of
 * the ping-pong is only a byte to another process and back, and one of the last two is one or two
 * system calls.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

#define WARM_UP_ROUNDS 400
#define CHANGING_DEPTH 20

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

static void go_left(unsigned int turns, int depth);
static void go_right(unsigned int turns, int depth);

static inline __attribute__((always_inline)) void go_on(unsigned int turns, int depth)
{
	if (depth)
		(turns & 1 ? go_left : go_right)(turns >> 1, depth - 1);
	else
		for (volatile int i = 0; i < 1600; i++)
			;
}

static __attribute__((noinline)) void go_left(unsigned int turns, int depth)
{
	go_on(turns, depth);
}

static __attribute__((noinline)) void go_right(unsigned int turns, int depth)
{
	go_on(turns, depth);
}

static void wander(void)
{
	static unsigned int seed = 1;

	for (int i = 0; i < 100; i++)
		go_on(rand_r(&seed), CHANGING_DEPTH);
}

static void ping_pong(void)
{
	static int there[2], back[2];
	char byte = 0;

	if (!there[0] && (pipe(there) < 0 || pipe(back) < 0 || fork() == 0)) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(EXIT_SUCCESS);
	}
	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(EXIT_FAILURE, "pipe");
}

static void ask_for_parent(void)
{
	getppid();
}

static void open_and_close(void)
{
	close(open("/dev/null", O_RDONLY));
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "user";
	void (*round)(void) = !strcmp(kind, "kernel") ? use_files :
		!strcmp(kind, "ping-pong")	      ? ping_pong :
		!strcmp(kind, "syscall")	      ? ask_for_parent :
		!strcmp(kind, "open")		      ? open_and_close :
		!strcmp(kind, "changing")	      ? wander :
							compute;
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
