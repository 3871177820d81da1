/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How evenly a timer samples. A stretch of time with fewer ticks than the rest gets too small a
 * share of the profile. So each CPU times its ticks in windows, and a histogram sorts the windows
 * by their rate.
 */
#ifndef OP_RATE_H
#define OP_RATE_H

#include <linux/ktime.h>
#include <oprofile/ioctl.h>

/* Over this many ticks, their random spread averages out to 2% of the window. */
#define OP_RATE_WINDOW_TICKS 256

struct op_rate_window {
	u64 start;
	u32 ticks;
};

/* Empties the histogram. @period is the time between ticks that was asked for. Context: open. */
void op_rate_reset(u32 period);
/* Adds @window to the histogram, and begins the next one at @now. Context: NMI. */
void op_rate_close(struct op_rate_window *window, u64 now);
/* Copies the histogram to @status. Context: any. */
void op_rate_status(struct op_pace_status *status);

/* Begins the first window of a CPU that is not sampled yet. Context: any. */
static inline void op_rate_begin(struct op_rate_window *window)
{
	*window = (struct op_rate_window){ .start = ktime_get_ns() };
}

/* Counts a tick of this CPU. Context: NMI. */
static inline void op_rate_count(struct op_rate_window *window, u64 now)
{
	if (unlikely(++window->ticks == OP_RATE_WINDOW_TICKS))
		op_rate_close(window, now);
}

#endif
