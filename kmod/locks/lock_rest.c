// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"
#include "kmod/locks/lock_rest.h"
#include "kmod/locks/lock_waits.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/record_push.h"
#include "kmod/unwind/unwind_task.h"

/* Too big for the stack. Under op_session_mutex. */
static union {
	struct op_sample_record sample;
	u64 words[OP_RECORD_MAX_WORDS];
} last;

/* @task may be NULL. It gets a stack if it has not run since it had made @switches. Under RCU. */
static void write(struct op_ring *ring, struct op_lock_record *record, struct task_struct *task,
		  u32 switches)
{
	const struct op_record_header *parts[] = { &record->header, &last.sample.header, NULL };

	record->header = OP_RECORD_HEADER(OP_RECORD_LOCK, *record);
	preempt_disable();
	op_sample_begin(&last.sample, OP_CONTEXT_TASK, record->time);
	if (task) {
		op_sample_task(&last.sample, task);
		op_unwind_if_unmoved(&last.sample, task, switches);
	}
	op_record_push(ring, parts);
	preempt_enable();
}

/* Returns the task @key, unless that is NULL or has gone. Under RCU. */
static struct task_struct *find_waiter(const struct op_lock_wait *wait,
				       const struct task_struct *key)
{
	struct task_struct *task = key ?
		pid_task(find_pid_ns(READ_ONCE(wait->waiter), &init_pid_ns), PIDTYPE_PID) :
		NULL;

	return task == key ? task : NULL;
}

/* Only a task itself changes its entry, so the copy is whole if it has slept throughout. */
static bool copy_sleeper(const struct op_lock_wait *wait, const struct task_struct *key,
			 struct op_lock_wait *ret)
{
	u32 switches = READ_ONCE(wait->switches);
	struct task_struct *task;
	bool is_whole;

	rcu_read_lock();
	task = find_waiter(wait, key);
	is_whole = task && op_task_is_unmoved(task, switches);
	/* These two keep the copy between the checks. */
	smp_rmb();
	*ret = data_race(*wait); /* it is dropped if the task has run */
	smp_rmb(); /* see above */
	is_whole = is_whole && op_task_is_unmoved(task, switches);
	rcu_read_unlock();
	return is_whole;
}

/* An @owner that sleeps for another lock than @lock cannot have taken this one since. Under RCU. */
static u64 sleeps_since(struct task_struct *owner, const void *lock)
{
	const struct op_lock_wait *wait = op_sleeper_find(owner);
	struct op_lock_wait copy;

	if (!wait || !copy_sleeper(wait, owner, &copy) || !copy.lock || copy.lock == lock)
		return U64_MAX;
	return copy.slept_at ?: U64_MAX;
}

/* While a waiter still sleeps, the lock has its holder of @end: a release would have woken one. */
static void record_holder(struct op_ring *ring, const struct op_lock_wait *wait, u64 end)
{
	struct task_struct *owner = op_lock_owner(wait->lock, wait->type), *process, *task;
	struct op_lock_record record;

	if (!owner || !op_hold_so_far(op_wait_key(wait), end, &record))
		return;
	for_each_process_thread(process, task) {
		if (task == owner) {
			record.began = min(record.began, sleeps_since(task, wait->lock));
			record.free_since = min(record.free_since, record.began);
			write(ring, &record, task, op_task_switches(task));
			return;
		}
	}
}

/* @key is the task of a wait that may sleep, or NULL. */
static void record_wait(struct op_ring *ring, const struct op_lock_wait *wait,
			const struct task_struct *key, u64 end)
{
	struct op_lock_record record = op_lock_wait_record(wait, OP_LOCK_WAIT, end);
	struct task_struct *task;

	/* A shorter one has merely been caught by the stop. */
	if (!wait->lock || !wait->began || wait->began + OP_LONG_WAIT_NS > end)
		return;
	record.points_since = wait->points_since;
	record.flags = OP_LOCK_WHOLE | OP_LOCK_UNFINISHED | (wait->slept_at ? OP_LOCK_SLEPT : 0);
	rcu_read_lock();
	task = find_waiter(wait, key);
	/* Only a task that still waits keeps the lock from being freed. */
	if (task && op_task_is_unmoved(task, wait->switches)) {
		op_lock_find_home(&record);
		record_holder(ring, wait, end);
	}
	write(ring, &record, task, wait->switches);
	rcu_read_unlock();
}

static void record_ended(struct op_lock_record *record)
{
	const struct op_record_header *parts[] = { &record->header, NULL };

	preempt_disable();
	if (record->header.size)
		op_record_push(&op_closing_ring, parts);
	preempt_enable();
	record->header.size = 0;
}

void op_lock_record_sleepers(struct op_ring *ring, u64 now)
{
	unsigned int i;

	for (i = 0; i < OP_MAX_SLEEPERS; i++) {
		const struct task_struct *key = READ_ONCE(op_sleepers->tasks[i]);
		struct op_lock_wait copy;

		if (key && copy_sleeper(&op_sleepers->waits[i], key, &copy))
			record_wait(ring, &copy, key, now);
		cond_resched();
	}
}

void op_lock_record_rest(u64 end)
{
	unsigned int i;
	int cpu;

	for (i = 0; i < OP_MAX_SLEEPERS; i++) {
		if (op_sleepers->tasks[i])
			record_wait(&op_closing_ring, &op_sleepers->waits[i], op_sleepers->tasks[i],
				    end);
		cond_resched();
	}
	for_each_possible_cpu(cpu) {
		const struct op_spins *spins = per_cpu_ptr(&op_spins, cpu);

		record_ended(&per_cpu_ptr(op_lock_spaces, cpu)->ended);
		for (i = 0; i < spins->depth; i++)
			record_wait(&op_closing_ring, &spins->waits[i], NULL, end);
	}
}
