// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/atomic.h>
#include <linux/log2.h>
#include <linux/math64.h>

#include "kmod/sampling/rate.h"

/* The histogram has 2^STEP_BITS classes for each doubling of a window's length. */
#define STEP_BITS 3
#define STEPS (1U << STEP_BITS)

static struct {
	atomic64_t ticks;
	atomic64_t ns;
} classes[OP_NR_RATE_CLASSES];
static u32 asked_period;

void op_rate_reset(u32 period)
{
	memset(classes, 0, sizeof(classes));
	asked_period = period;
}

static unsigned int class_of(u64 ns, u32 ticks)
{
	/* The 1 puts a window at the rate asked for in the middle of a class. */
	u64 length = div64_u64(ns * 2 * STEPS, (u64)max(ticks, 1U) * asked_period) + 1;
	unsigned int doublings;

	if (length < STEPS)
		return 0;
	doublings = ilog2(length) - STEP_BITS;
	return min_t(u64, doublings * STEPS + (length >> doublings) - STEPS,
		     OP_NR_RATE_CLASSES - 1);
}

void op_rate_close(struct op_rate_window *window, u64 now)
{
	u64 ns = max(now, window->start) - window->start;
	unsigned int index = class_of(ns, window->ticks);

	atomic64_add(window->ticks, &classes[index].ticks);
	atomic64_add(ns, &classes[index].ns);
	*window = (struct op_rate_window){ .start = now };
}

void op_rate_status(struct op_pace_status *status)
{
	int index;

	for (index = 0; index < OP_NR_RATE_CLASSES; index++) {
		status->rates[index].ticks = atomic64_read(&classes[index].ticks);
		status->rates[index].ns = atomic64_read(&classes[index].ns);
	}
}
