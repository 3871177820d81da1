// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/vmalloc.h>

#include "kmod/sampling/sample.h"
#include "kmod/waits/threads.h"

struct op_thread_table *op_threads __read_mostly;

int op_threads_init(void)
{
	op_threads = vzalloc(sizeof(*op_threads));
	return op_threads ? 0 : -ENOMEM;
}

void op_threads_deinit(void)
{
	vfree(op_threads);
	op_threads = NULL;
}

static struct task_struct **key_of(const struct op_thread *thread)
{
	unsigned int number = thread - op_threads->threads;

	return &op_threads->buckets[number / OP_THREADS_IN_BUCKET]
			.tasks[number % OP_THREADS_IN_BUCKET];
}

struct task_struct *op_thread_key(const struct op_thread *thread)
{
	return READ_ONCE(*key_of(thread));
}

void op_thread_note_cgroup(struct op_thread *thread, struct task_struct *task)
{
	thread->cgroup = op_task_cgroup_id(task);
	thread->is_target |= op_task_is_target(task);
}

struct op_thread *op_thread_add(struct task_struct *task, enum op_state state, u64 start, u64 now)
{
	unsigned int number = hash_ptr(task, OP_THREAD_BUCKET_BITS), i;
	struct op_thread_bucket *bucket = &op_threads->buckets[number];

	for (i = 0; i < OP_THREADS_IN_BUCKET; i++) {
		struct op_thread *thread = &op_threads->threads[number * OP_THREADS_IN_BUCKET + i];

		if (READ_ONCE(bucket->tasks[i]) || cmpxchg(&bucket->tasks[i], NULL, task))
			continue;
		/* If this task was turned away before, we do not know what it did until then. */
		thread->since = max3(start, task->start_time, READ_ONCE(bucket->full_at));
		op_thread_note_cgroup(thread, task);
		op_thread_note_identity(thread, task);
		/* Publishes the fields above. Pairs with the acquire in on_waking(). */
		smp_store_release(&thread->state, state);
		return thread;
	}
	WRITE_ONCE(bucket->full_at, now);
	return NULL;
}

void op_thread_describe(const struct op_thread *thread, struct op_sample_record *ret, u64 now)
{
	op_sample_begin(ret, thread->is_target ? OP_SAMPLE_TARGET : 0, now);
	ret->tid = thread->tid;
	ret->tgid = thread->tgid;
	ret->cgroup = thread->cgroup;
	memcpy(ret->comm, thread->comm, sizeof(ret->comm));
}

void op_thread_remove(struct op_thread *thread)
{
	/* A zeroed entry is running, so a waker leaves it alone until it is filled in again. */
	memset(thread, 0, sizeof(*thread));
	/* Orders the zeroing before the next use. Pairs with the cmpxchg() in op_thread_add(). */
	smp_store_release(key_of(thread), NULL);
}

void op_threads_clear(void)
{
	unsigned int i;

	for (i = 0; i < OP_MAX_THREADS; i++) {
		if (op_thread_key(&op_threads->threads[i]))
			op_thread_remove(&op_threads->threads[i]);
	}
}
