/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the probes of locks share: a workspace for each CPU, and the writing of records. */
#ifndef OP_LOCK_RECORD_H
#define OP_LOCK_RECORD_H

#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <oprofile/locks.h>

#include "kmod/stream/record.h"

/* A CPU can save up the stacks of this much time. */
#define OP_LOCK_BURST_NS (4096 * NSEC_PER_MSEC)
/* After too many of them, it takes none until they have been fewer for a while. */
#define OP_LOCK_DEBT_NS (16 * NSEC_PER_MSEC)

/* One CPU's. It is used only between op_lock_enter() and op_lock_leave(). */
struct op_lock_space {
	bool is_busy;
	s64 waits_spent_until; /* these two are for op_lock_is_rare() */
	s64 holds_spent_until;
	struct irq_work resumption;
	struct task_struct *resumed; /* whose stack that is to take, or NULL */
	unsigned long resumed_sp;
	/* The end of a wait, if its size is not 0. It is not written while the lock is held. */
	struct op_lock_record ended;
	union {
		struct op_sample_record sample;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

extern bool op_locks_are_active;
extern struct op_lock_space __percpu *op_lock_spaces;

/*
 * Turns interrupts off. Returns NULL, and leaves them as they were, if the probes are not active or
 * if this is an NMI that has interrupted one. Context: any.
 */
static __always_inline struct op_lock_space *op_lock_enter(unsigned long *flags)
{
	struct op_lock_space *space;

	local_irq_save(*flags);
	/* Pairs with the release in op_locks_start(), so that we see the tables cleared. */
	space = smp_load_acquire(&op_locks_are_active) ? this_cpu_ptr(op_lock_spaces) : NULL;
	if (unlikely(!space || space->is_busy)) {
		local_irq_restore(*flags);
		return NULL;
	}
	space->is_busy = true;
	barrier();
	return space;
}

static __always_inline void op_lock_leave(struct op_lock_space *space, unsigned long flags)
{
	barrier();
	space->is_busy = false;
	local_irq_restore(flags);
}

/*
 * Counts something that happens @now, and returns whether such things come no more often than once
 * in @gap_ns. The answer depends only on the past, so it favours no kind of wait or hold.
 */
static inline bool op_lock_is_rare(s64 *spent_until, s64 now, s64 gap_ns)
{
	*spent_until =
		clamp_t(s64, *spent_until, now - OP_LOCK_BURST_NS, now + OP_LOCK_DEBT_NS) + gap_ns;
	return *spent_until <= now;
}

/* Writes @record and @sample, which may be NULL, to this CPU's ring. Context: NMI. */
void op_lock_write(struct op_lock_record *record, const struct op_sample_record *sample);
static inline void op_lock_write_ended(struct op_lock_space *space)
{
	if (space->ended.header.size)
		op_lock_write(&space->ended, NULL);
	space->ended.header.size = 0;
}

/* Writes @record with the caller's stack. */
void op_lock_write_with_stack(struct op_lock_space *space, struct op_lock_record *record);

#endif
