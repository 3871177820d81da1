/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A few samples of each CPU's last seconds, for digest.h. Unlike a ring, a black box needs no
 * reader to make room. Only its CPU's ticks write it. Others read it without a lock, and so may
 * find a sample that is half replaced.
 */
#ifndef OP_BLACK_BOX_H
#define OP_BLACK_BOX_H

#include <linux/percpu.h>
#include <linux/time64.h>

#include "kmod/sampling/stalls.h"
#include "kmod/stream/record.h"

#define OP_GLIMPSES 128
#define OP_GLIMPSE_GAP_NS (32 * NSEC_PER_MSEC)
#define OP_GLIMPSE_FRAMES 16

/* A sample with only its kernel stack. */
union op_glimpse {
	struct op_sample_record sample;
	u64 words[OP_RECORD_HEADER_WORDS + OP_GLIMPSE_FRAMES];
};

struct op_black_box {
	u64 next_time;
	unsigned int count;
	union op_glimpse glimpses[OP_GLIMPSES];
};

/* NULL unless the session is a flight recorder's. */
extern struct op_black_box __percpu *op_black_boxes;

/* Returns 0 or -ENOMEM. Context of these two: process, while no sampler runs. */
int op_black_boxes_init(void);
void op_black_boxes_deinit(void);

/* Context of these two: NMI. The first says whether to call the second. */
static inline bool op_black_box_is_due(u64 now)
{
	return op_black_boxes && unlikely(now >= __this_cpu_read(op_black_boxes->next_time));
}

void op_black_box_add(const struct op_tick *tick, u64 now);

#endif
