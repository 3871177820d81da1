/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a sampler takes its next sample. Context of all: NMI. */
#ifndef OP_PACE_H
#define OP_PACE_H

#include <linux/jhash.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

/* One outlier, such as a virtual CPU that was not running, must not slow the rate for long. */
#define OP_MAX_SAMPLE_COST (2 * NSEC_PER_MSEC)
#define OP_MIN_GAP (5 * NSEC_PER_USEC)
/* The longest period of op_pace_spread() is this many times its shortest. */
#define OP_PACE_SPREAD 3

/* Returns the moving average of the cost of samples, after one more that took @cost ns. */
static inline u32 op_pace_average(u32 average, u64 cost)
{
	return average - average / 16 + min_t(u64, cost, OP_MAX_SAMPLE_COST) / 16;
}

/*
 * Returns a random fraction of 2^32. Each sample's time decides that of the next, so with a linear
 * hash such as hash_64(), exact timers would soon repeat a short cycle of periods.
 */
static inline u32 op_pace_fraction(u64 now)
{
	return jhash_2words(lower_32_bits(now), upper_32_bits(now), 0);
}

/*
 * Returns a period from half of @mean to one and a half, which is drawn at random by @now. With
 * that spread, samples cannot fall into step with work that repeats at the same period.
 */
static inline u64 op_pace_spread(u64 mean, u64 now)
{
	return min_t(u64, mean / 2 + mul_u64_u32_shr(mean, op_pace_fraction(now), 32), S64_MAX);
}

/* Returns the time of a timer's next tick, after one that was @due. */
static inline u64 op_pace_next(u64 due, u64 now, u32 period, u32 average_cost)
{
	u64 fraction = op_pace_fraction(now), interval = op_pace_spread(period, now);
	/* This gap limits sampling to about a quarter of the CPU, and is spread at random too. */
	u64 gap = OP_MIN_GAP + 2ULL * average_cost + (fraction * average_cost >> 31);

	/* Ticks that were missed are not made up for. */
	if (due + interval < now)
		due = now;
	return max(due + interval, now + gap);
}

#endif
