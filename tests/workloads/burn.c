// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * burn SECONDS [MODE]: spins 60/30/10 in three functions, and prints the microseconds that each
 * took. With -DOTHER the functions are called other_*, not burn_*. SECONDS such as "2cpu" are
 * of CPU time, so that a busy machine gives no fewer samples.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#ifdef OTHER
#define NAME(name) other_##name
#else
#define NAME(name) burn_##name
#endif

typedef void spinner(unsigned long loops);

SPINNER(NAME(sixty))
SPINNER(NAME(thirty))
SPINNER(NAME(ten))
SPINNER(NAME(c))

static spinner *spinners[] = { NAME(sixty), NAME(thirty), NAME(ten) };
static unsigned long weights[] = { 60, 30, 10 };
static double times[3];

/* The rounds vary in length, as equal ones could fall into step with perf's fixed period. */
static void shares(void)
{
	static unsigned int state = 1;
	unsigned long unit;

	state = state * 1664525 + 1013904223;
	unit = SPIN_UNIT / 2 + (SPIN_UNIT * (state >> 16) >> 16);
	for (int i = 0; i < 3; i++) {
		double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);

		spinners[i](weights[i] * unit);
		times[i] += seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
	}
}

/* Trades bytes with a partner, who reads descriptor 3 and writes our standard input. */
static void ping_pong(void)
{
	char byte;

	for (int i = 0; i < 20; i++) {
		if (write(3, "", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
			return;
	}
	shares();
}

static __attribute__((noinline)) void NAME(b)(void)
{
	for (int i = 0; i < 10000; i++)
		NAME(c)(40);
}

static void chain(void)
{
	NAME(b)();
}

static void read_clock(void)
{
	for (int i = 0; i < 1000; i++)
		seconds_of(CLOCK_MONOTONIC);
}

static void call_kernel(void)
{
	for (int i = 0; i < 1000; i++)
		syscall(SYS_getppid);
}

static void nap(void)
{
	usleep(1000);
	times[0] += 1e-6;
}

static void *map_for_ever(void *unused)
{
	const size_t size = 1 << 20;
	cpu_set_t first;

	/* Beside the spinner, so that the lock is held while that runs. */
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	sched_setaffinity(0, sizeof(first), &first);

	for (;;)
		munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			    0),
		       size);
	return unused;
}

static void fault_pages(void)
{
	const size_t size = 1 << 16;
	char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		exit(EXIT_FAILURE);
	for (size_t at = 0; at < size; at += 4096)
		pages[at] = 1;
	munmap(pages, size);
}

/* The loader puts each of the two where the other has just been. */
static void swap_libraries(void)
{
	static const char *const names[] = { "library_sixty", "library_thirty" };

	for (int i = 0; i < 2; i++) {
		void *library = dlopen(i ? "./second.so" : "./first.so", RTLD_NOW);

		if (!library)
			exit(EXIT_FAILURE);
		((spinner *)dlsym(library, names[i]))(100 * SPIN_UNIT);
		dlclose(library);
	}
}

static int use_library(const char *path)
{
	static const char *const names[] = { "library_sixty", "library_thirty", "library_ten" };
	void *library = dlopen(path, RTLD_NOW);

	for (int i = 0; library && i < 3; i++)
		spinners[i] = (spinner *)dlsym(library, names[i]);
	return library != NULL;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *mode;
		void (*round)(void);
	} rounds[] = { { "ping-pong", ping_pong }, { "chain", chain },
		       { "clock", read_clock },	   { "syscalls", call_kernel },
		       { "swap", swap_libraries }, { "nap", nap },
		       { "faults", fault_pages } };
	clockid_t timer =
		argc > 1 && strstr(argv[1], "cpu") ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
	double end = seconds_of(timer) + (argc > 1 ? strtod(argv[1], NULL) : 1);
	const char *mode = argc > 2 ? argv[2] : "";
	void (*round)(void) = shares;
	pthread_t thread;

	for (size_t i = 0; i < sizeof(rounds) / sizeof(rounds[0]); i++)
		round = strcmp(mode, rounds[i].mode) != 0 ? round : rounds[i].round;
	if (!strcmp(mode, "library") && !use_library(argv[3]))
		return EXIT_FAILURE;
	if (!strcmp(mode, "mmap"))
		pthread_create(&thread, NULL, map_for_ever, NULL);
	if (!strcmp(mode, "named"))
		prctl(PR_SET_NAME, argv[3]);
	for (int i = 0; !strcmp(mode, "weights") && i < 3 && 3 + i < argc; i++)
		weights[i] = strtoul(argv[3 + i], NULL, 10);
	do
		round();
	while (seconds_of(timer) < end);
	/* The partner must not wait for us any more. */
	if (round == ping_pong)
		dprintf(3, "%40000s", "");
	printf("%.0f\n%.0f\n%.0f\n", times[0] * 1e6, times[1] * 1e6, times[2] * 1e6);
	return EXIT_SUCCESS;
}
