/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The waits for locks that are under way.
 *
 * A wait that never sleeps stays on its CPU, which keeps a small stack of them. Any other is in a
 * table by its task. Only that task, and the ticks and switches on its CPU, write its entry.
 */
#ifndef OP_LOCK_WAITERS_H
#define OP_LOCK_WAITERS_H

#include <linux/hash.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <oprofile/locks.h>

/* Task, softirq, hardirq and NMI can each be waiting. */
#define OP_MAX_SPINS 4
#define OP_SLEEPER_BUCKET_BITS 12
#define OP_SLEEPERS_IN_BUCKET 8
#define OP_MAX_SLEEPERS (OP_SLEEPERS_IN_BUCKET << OP_SLEEPER_BUCKET_BITS)

struct op_lock_wait {
	void *lock; /* NULL while the entry is being filled in */
	u64 began; /* 0 while the task has not had to wait */
	u64 points_since; /* see struct op_lock_record */
	u64 slept_at; /* when it last left its CPU, or 0 */
	u64 granted_at; /* a reader's last wake-up, which gives it the lock; set by the waker */
	u32 excess_ns; /* by which the taking of its stack has made it longer */
	u32 waiter; /* the task's ID or, for a wait that never sleeps, the CPU */
	u32 switches; /* of the task, once it has left its CPU */
	u8 type;
	u8 context; /* enum op_context */
	bool is_whole;
	bool has_stack;
	bool is_ticked;
	bool is_queued; /* among the lock's sleepers */
	bool is_follower; /* see lock_holds.h */
};

static inline u64 op_wait_key(const struct op_lock_wait *wait)
{
	return op_lock_key((u64)READ_ONCE(wait->lock), wait->type);
}

/* One CPU's. It changes only with interrupts off, and an NMI may read it at any time. */
struct op_spins {
	struct op_lock_wait waits[OP_MAX_SPINS];
	unsigned int depth;
};

struct op_sleepers {
	struct task_struct *tasks[OP_MAX_SLEEPERS]; /* the keys; no reference is held */
	struct op_lock_wait waits[OP_MAX_SLEEPERS];
};

DECLARE_PER_CPU(struct op_spins, op_spins);
/* NULL unless the session follows locks. */
extern struct op_sleepers *op_sleepers;

/* Returns 0 or -ENOMEM. Context of these three: process, while no probe is active. */
int op_lock_waiters_init(void);
void op_lock_waiters_deinit(void);
void op_lock_waiters_clear(void);

/* Context of all below: any, without preemption. None takes a lock. */

/* Gives the current task an entry, which it must not have. Returns NULL if there is no room. */
struct op_lock_wait *op_sleeper_add(void);

/* Frees the current task's entry. */
static inline void op_sleeper_remove(struct op_lock_wait *wait)
{
	/* A tick follows this pointer, so the entry's next task must not find it there. */
	WRITE_ONCE(wait->lock, NULL);
	/* Orders that before the next use. Pairs with the cmpxchg() in op_sleeper_add(). */
	smp_store_release(&op_sleepers->tasks[wait - op_sleepers->waits], NULL);
}

static inline struct op_lock_wait *op_sleeper_find(const struct task_struct *task)
{
	unsigned int first = hash_ptr(task, OP_SLEEPER_BUCKET_BITS) * OP_SLEEPERS_IN_BUCKET, i;
	struct op_sleepers *table = op_sleepers;

	for (i = first; i < first + OP_SLEEPERS_IN_BUCKET; i++) {
		if (READ_ONCE(table->tasks[i]) == task)
			return &table->waits[i];
	}
	return NULL;
}

/* Returns this CPU's innermost wait that never sleeps, or NULL. */
static inline struct op_lock_wait *op_innermost_spin(void)
{
	struct op_spins *spins = this_cpu_ptr(&op_spins);
	unsigned int depth = READ_ONCE(spins->depth);

	return depth ? &spins->waits[depth - 1] : NULL;
}

#endif
