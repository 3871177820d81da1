/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Spinning in a named function, and timing it. */
#ifndef OP_TESTS_WORKLOADS_SPIN_H
#define OP_TESTS_WORKLOADS_SPIN_H

#include <time.h>

#define SPIN_UNIT 30000UL

#define SPINNER(name)                                                 \
	__attribute__((noinline)) void name(unsigned long loops);     \
	void name(unsigned long loops)                                \
	{                                                             \
		for (volatile unsigned long i = 0; i < loops; i += 4) \
			;                                             \
	}

static inline double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
