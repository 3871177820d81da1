/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The life of a wait for a lock. Context of all: between op_lock_enter() and op_lock_leave(). */
#ifndef OP_LOCK_WAITS_H
#define OP_LOCK_WAITS_H

#include "kmod/locks/lock_record.h"
#include "kmod/locks/lock_waiters.h"

/* What kind of wait begins. */
struct op_lock_attempt {
	void *lock;
	enum op_lock_type type;
	bool will_sleep;
	bool irqs_were_off;
};

/*
 * Says whether ticks meet every task, and whether they meet code that has interrupts off. Context:
 * process, while no probe is active.
 */
void op_lock_waits_start(bool ticks_see_tasks, bool ticks_see_irqs_off);
void op_lock_wait_begin(struct op_lock_space *space, struct op_lock_attempt attempt);
void op_lock_wait_end(struct op_lock_space *space, void *lock, bool has_lock);
/* The current task enters percpu_down_write(). Its wait begins when it first has to sleep. */
void op_lock_wait_announce(void *lock);
/*
 * Begins the current task's @wait if it found a mutex free, but another task has got there first.
 * Context: a tick.
 */
void op_lock_wait_check_announced(struct op_lock_wait *wait, u64 now);
/* The current task, which has @wait, leaves its CPU. */
void op_lock_wait_pause(struct op_lock_space *space, struct op_lock_wait *wait, bool is_preempted);
/* @task, which has @wait, is about to run on this CPU. */
void op_lock_wait_resume(struct op_lock_space *space, struct op_lock_wait *wait,
			 struct task_struct *task);

/* Returns a record about @wait, without its home. Context: any. */
static inline struct op_lock_record op_lock_wait_record(const struct op_lock_wait *wait,
							enum op_lock_event event, u64 now)
{
	return (struct op_lock_record){ .event = event,
					.type = wait->type,
					.lock = (u64)wait->lock,
					.time = now,
					.began = wait->began,
					.waiter = wait->waiter };
}

#endif
