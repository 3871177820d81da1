// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * relay ROUNDS REST_US STAGE...: "front" asks stage_1, which works and then asks stage_2, and so
 * on. A STAGE is "naps:US" or "spins:US". After each round, all nap for half of REST_US or more,
 * which holds nobody up. Each stage prints its nanoseconds in each state as JSON.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long rounds, rest_us;

static long long time_of(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long now(void)
{
	return time_of(CLOCK_MONOTONIC);
}

static __attribute__((noinline)) void compute(long us)
{
	for (long long end = now() + us * 1000; now() < end;) {
		for (volatile int i = 0; i < 5000; i++)
			;
	}
}

/* Either may be -1. */
static void put_and_get(int to, int from)
{
	char byte = 0;

	if ((to >= 0 && write(to, &byte, 1) != 1) || (from >= 0 && read(from, &byte, 1) != 1))
		exit(EXIT_FAILURE);
}

static void serve(int number, char **stages, int requests, int answers);

/* Starts the first of @stages, and stores the descriptors for asking it and for its answers. */
static void start(int number, char **stages, int ret[2])
{
	int there[2], back[2];

	ret[0] = ret[1] = -1;
	if (!*stages)
		return;
	if (pipe(there) < 0 || pipe(back) < 0)
		exit(EXIT_FAILURE);
	if (!fork())
		serve(number, stages, there[0], back[1]);
	ret[0] = there[1];
	ret[1] = back[0];
}

static void serve(int number, char **stages, int requests, int answers)
{
	long us = strtol(*stages + strcspn(*stages, "0123456789"), NULL, 10);
	int naps = **stages == 'n', next[2];
	long long worked = 0, asked = 0;
	char name[24];

	start(number + 1, stages + 1, next);
	snprintf(name, sizeof(name), "stage_%d", number);
	prctl(PR_SET_NAME, name);
	for (long i = 0; i < rounds; i++) {
		long long began, done;

		put_and_get(-1, requests);
		began = time_of(naps ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
		naps ? (void)usleep(us) : compute(us);
		worked += time_of(naps ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID) - began;
		done = now();
		put_and_get(next[0], next[1]);
		asked += now() - done;
		put_and_get(answers, -1);
		usleep(rest_us / 2);
	}
	printf("{\"command\": \"%s\", \"naps\": %s, \"worked\": %lld, \"asked\": %lld}\n", name,
	       naps ? "true" : "false", worked, asked);
	wait(NULL);
	exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	int first[2];

	if (argc < 4)
		return EXIT_FAILURE;
	rounds = strtol(argv[1], NULL, 10);
	rest_us = strtol(argv[2], NULL, 10);
	start(1, argv + 3, first);
	prctl(PR_SET_NAME, "front");
	for (long i = 0; i < rounds; i++) {
		put_and_get(first[0], first[1]);
		usleep(rest_us);
	}
	return wait(NULL) < 0;
}
