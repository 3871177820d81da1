/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A waker's stack is taken at the wake-up, and kept here until the sleeper's record is written. */
#ifndef OP_WAKERS_H
#define OP_WAKERS_H

#include <oprofile/records.h>

/* Context: any. */
unsigned long op_wakers_bytes(void);
/* Returns 0 or -ENOMEM. Context of these three: process, while no probe runs. */
int op_wakers_init(void);
void op_wakers_deinit(void);
void op_wakers_clear(void);

/*
 * Returns a number for the stack of the current task or interrupt, or 0 if there is no room.
 * Context: a scheduler's probe, with interrupts off.
 */
u16 op_waker_take(u64 now);
/* Context of these two: any. */
const struct op_sample_record *op_waker_stack(u16 number);
void op_waker_put(u16 number);

#endif
