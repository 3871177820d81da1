/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the stretches in which a CPU has interrupts off, or runs kernel code without scheduling. */
#ifndef OP_STALLS_H
#define OP_STALLS_H

#include <linux/ptrace.h>
#include <oprofile/flight.h>

struct op_ring;

struct op_tick {
	struct pt_regs *regs;
	const struct op_sample_record *sample; /* or NULL */
	unsigned int flags; /* those of a sample */
};

/* @period is that of the ticks. Context of these two: process, while no sampler runs. */
void op_stalls_start(u32 period, bool are_cycles);
/* Records the stalls that are still under way. */
void op_stalls_stop(void);
/*
 * Call it at each tick. This CPU's tick before it was at
 * @since. For about @halted_ns of that time, the CPU was halted and could not tick. Context: NMI.
 */
void op_stalls_tick(const struct op_tick *tick, u64 since, u64 halted_ns, u64 now);
/* Returns the length so far of this CPU's stall, or 0. Context: NMI. */
u64 op_stalls_length_here(void);

/* About the stalls that are under way. Context of the first: any; of the others: process. */
bool op_stalls_have_irqs_off(int cpu);
void op_stalls_census(struct op_ring *ring);
void op_stalls_find_overdue(struct op_overdue_query *query);

#endif
