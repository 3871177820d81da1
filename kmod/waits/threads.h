/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What each thread has done since the start, in a table of fixed size.
 *
 * An entry has no lock. While its state is asleep or blocked, it belongs to whoever holds the
 * task's pi_lock to wake it. Otherwise it belongs to the CPU that switches the task in or out. The
 * scheduler's own barriers order each hand-over but one: a waker can come while the task is still
 * being switched out. So ->state is stored last, with a release, and a waker loads it first.
 */
#ifndef OP_THREADS_H
#define OP_THREADS_H

#include <linux/hash.h>
#include <linux/sched.h>

#include "kmod/base/task_cgroup.h"
#include "kmod/base/task_switches.h"
#include "kmod/waits/wait_choice.h"

#define OP_THREAD_BUCKET_BITS 12
#define OP_THREADS_IN_BUCKET 15
#define OP_MAX_THREADS (OP_THREADS_IN_BUCKET << OP_THREAD_BUCKET_BITS)

struct op_thread {
	u64 since; /* when it entered its state */
	u64 ns[OP_NR_STATES];
	u64 observed_at; /* of its last sample or kept wait, as of its last switch */
	u8 state;
	bool is_target;
	bool has_spans; /* its place in span_state.h has been cleared for it */
	/* A sleep that has ended and is kept. Its record is written when the thread next runs. */
	u8 slept_as;
	u16 waker; /* from op_waker_take(), or 0 */
	struct op_wait_part sleep;
	struct op_wait_stretch sleeps;
	struct op_wait_stretch queueings;
	/* As of its last switch. The task may be gone by the time that these are needed. */
	u32 switches;
	u32 tid;
	u32 tgid;
	char comm[OP_COMM_SIZE];
	u64 cgroup;
};

/* The tasks are only keys. No reference to them is held. */
struct op_thread_bucket {
	struct task_struct *tasks[OP_THREADS_IN_BUCKET];
	u64 full_at; /* when a task last found no room here */
};

struct op_thread_table {
	struct op_thread_bucket buckets[1 << OP_THREAD_BUCKET_BITS];
	struct op_thread threads[OP_MAX_THREADS];
};

extern struct op_thread_table *op_threads;

/* Returns 0 or -ENOMEM. Context of these three: process, while no probe runs. */
int op_threads_init(void);
void op_threads_deinit(void);
void op_threads_clear(void);

/* Context of all below: any, without preemption. None takes a lock. */

/*
 * Adds @task, which must not have an entry, as having been in @state since @start or its birth.
 * Returns NULL if there is no room. Nobody else may add the same task meanwhile.
 */
struct op_thread *op_thread_add(struct task_struct *task, enum op_state state, u64 start, u64 now);
/* Notes the cgroup of @task. A thread that joins the targets stays one, as its totals do. */
void op_thread_note_cgroup(struct op_thread *thread, struct task_struct *task);
/* Makes @ret a sample of @thread, without frames. */
void op_thread_describe(const struct op_thread *thread, struct op_sample_record *ret, u64 now);
void op_thread_remove(struct op_thread *thread);
/* Returns the key of @thread, or NULL if the entry is free. The task may be gone. */
struct task_struct *op_thread_key(const struct op_thread *thread);

static inline struct op_thread *op_thread_find(const struct task_struct *task)
{
	unsigned int bucket = hash_ptr(task, OP_THREAD_BUCKET_BITS), i;
	struct op_thread_table *table = op_threads;

	for (i = 0; i < OP_THREADS_IN_BUCKET; i++) {
		if (READ_ONCE(table->buckets[bucket].tasks[i]) == task)
			return &table->threads[bucket * OP_THREADS_IN_BUCKET + i];
	}
	return NULL;
}

static inline void op_thread_note_identity(struct op_thread *thread, const struct task_struct *task)
{
	thread->switches = op_task_switches(task);
	thread->tid = task->pid;
	thread->tgid = task->tgid;
	memcpy(thread->comm, task->comm, sizeof(thread->comm));
}

static inline u64 op_thread_elapsed(const struct op_thread *thread, u64 now)
{
	/* The fast clock can differ a little between CPUs while it is being adjusted. */
	return now > thread->since ? now - thread->since : 0;
}

/* Adds the time up to @now to the total of @state, and returns that time. */
static inline u64 op_thread_account(struct op_thread *thread, enum op_state state, u64 now)
{
	u64 ns = op_thread_elapsed(thread, now);

	thread->ns[state] += ns;
	thread->since += ns;
	return ns;
}

#endif
