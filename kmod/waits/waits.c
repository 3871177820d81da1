// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The probes run under the scheduler's locks, and wait for nothing. Most calls only read the clock
 * and update one entry of threads.h. For a sleep that is kept, the waker also takes its own stack.
 * That delays the wake-up by some microseconds, which count as time on the run queue.
 *
 * A thread gets its entry when a probe first meets it, and its state until then follows from what
 * happens to it. The threads that no probe has met are collected at the stop.
 */
#include <linux/cpu.h>
#include <linux/random.h>
#include <linux/sched/signal.h>

#include "kmod/base/compat.h"
#include "kmod/base/last_error.h"
#include "kmod/base/probes.h"
#include "kmod/base/settings.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/waits/wait_record.h"
#include "kmod/waits/waits.h"
#include "kmod/waits/wakers.h"

static struct {
	bool active;
	bool target_only;
	u64 start;
	u64 end;
	op_thread_observer *observer;
} waits __read_mostly;

static DEFINE_PER_CPU(struct op_wait_chooser, choosers);

/* An idle worker sleeps uninterruptibly too, but TASK_NOLOAD says that it waits for nothing. */
static enum op_state sleep_state(unsigned int task_state)
{
	return (task_state & TASK_IDLE) == TASK_UNINTERRUPTIBLE ? OP_STATE_BLOCKED :
								  OP_STATE_ASLEEP;
}

static bool is_wanted(const struct op_thread *thread)
{
	return thread->is_target || !waits.target_only;
}

static noinline struct op_thread *add_thread(struct task_struct *task, enum op_state state, u64 now)
{
	struct op_thread *thread = op_thread_add(task, state, waits.start, now);

	if (!thread)
		op_stat_count(OP_STAT_NO_THREAD);
	return thread;
}

/*
 * Adds a task that sleeps, unless it has an entry. The caller holds its pi_lock, so nobody can wake
 * it, and so no other CPU can add it.
 */
static noinline struct op_thread *find_or_add_sleeper(struct task_struct *task, u64 now)
{
	/*
	 * The order is that of try_to_wake_up(). Once the task is off its CPU, we see the entry
	 * that its last switch has made.
	 */
	if (op_task_may_be_picked(task) || op_task_on_cpu(task))
		return NULL;
	return op_thread_find(task) ?: add_thread(task, sleep_state(READ_ONCE(task->__state)), now);
}

/* A CPU that goes offline makes its last switch without a tracepoint. Context: under pi_lock. */
static noinline void mend_missed_switch(struct op_thread *thread, struct task_struct *task)
{
	if (!op_task_may_be_picked(task) && !op_task_on_cpu(task) &&
	    READ_ONCE(thread->state) == OP_STATE_RUNNING)
		WRITE_ONCE(thread->state, sleep_state(READ_ONCE(task->__state)));
}

/* A thread that makes an exec takes over its leader's ID. Each ID has the totals of its own time.
 */
static noinline void change_identity(struct op_thread *thread)
{
	if (is_wanted(thread))
		op_wait_record_exit(thread);
	memset(thread->ns, 0, sizeof(thread->ns));
}

static void switch_out(struct task_struct *prev, unsigned int task_state, u64 now)
{
	struct op_thread *thread = op_thread_find(prev) ?: add_thread(prev, OP_STATE_RUNNING, now);

	if (!thread)
		return;
	if (unlikely(thread->tid != prev->pid))
		change_identity(thread);
	if (unlikely(waits.observer) && op_cpu_observed_at() >= thread->since)
		thread->observed_at = op_cpu_observed_at();
	op_thread_account(thread, OP_STATE_RUNNING, now);
	op_thread_note_identity(thread, prev);
	if (unlikely(thread->cgroup != op_task_cgroup_id(prev)))
		op_thread_note_cgroup(thread, prev);
	if (unlikely(task_state & TASK_DEAD)) {
		if (waits.observer)
			waits.observer(thread, now, NULL);
		if (is_wanted(thread))
			op_wait_record_exit(thread);
		op_thread_remove(thread);
		return;
	}
	/* Hands the entry over to a waker. Pairs with the acquire in on_waking(). */
	smp_store_release(&thread->state, task_state ? sleep_state(task_state) : OP_STATE_RUNNABLE);
}

/*
 * The entry may still say that the task sleeps. Its wake-up then came before it was switched out,
 * so it has been runnable all the time.
 */
static void switch_in(struct task_struct *next, u64 now)
{
	struct op_thread *thread = op_thread_find(next) ?: add_thread(next, OP_STATE_RUNNABLE, now);
	struct op_wait_part queued;

	if (!thread)
		return;
	WRITE_ONCE(thread->state, OP_STATE_RUNNING);
	queued.ns = op_thread_account(thread, OP_STATE_RUNNABLE, now);
	if (!is_wanted(thread))
		return;
	/* If the sleep is kept, the stack is paid for already. */
	queued.weight = thread->sleep.weight ?
		queued.ns :
		op_wait_choose(this_cpu_ptr(&choosers), &thread->queueings, queued.ns, now);
	if (unlikely(queued.weight || thread->sleep.weight))
		op_wait_record_on_resume(thread, next, queued, now);
}

/* Context: in @prev, under the run queue's lock, with interrupts off. */
static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	u64 now;

	/* Pairs with the release in op_waits_start(), so that we see the time of the start. */
	if (!smp_load_acquire(&waits.active))
		return;
	now = ktime_get_mono_fast_ns();
	/* Older kernels pass the state of a sleep that a pending signal has called off. */
	if (prev->pid)
		switch_out(prev, preempt || task_is_running(prev) ? TASK_RUNNING : prev_state, now);
	if (next->pid)
		switch_in(next, now);
}

/* Context: in the waker, which may be an interrupt, under the task's pi_lock or in the task. */
static void on_waking(void *unused, struct task_struct *task)
{
	struct op_thread *thread;
	enum op_state state;
	u64 now, ns, weight;

	/* Pairs with the release in op_waits_start(), so that we see the time of the start. */
	if (!smp_load_acquire(&waits.active) || task == current)
		return;
	now = ktime_get_mono_fast_ns();
	thread = op_thread_find(task) ?: find_or_add_sleeper(task, now);
	if (unlikely(thread && READ_ONCE(thread->state) == OP_STATE_RUNNING))
		mend_missed_switch(thread, task);
	/* Pairs with the releases of ->state, after which the entry is ours. */
	state = thread ? smp_load_acquire(&thread->state) : OP_STATE_RUNNING;
	if (state != OP_STATE_ASLEEP && state != OP_STATE_BLOCKED)
		return;
	ns = op_thread_account(thread, state, now);
	WRITE_ONCE(thread->state, OP_STATE_RUNNABLE);
	weight = is_wanted(thread) ?
		op_wait_choose(this_cpu_ptr(&choosers), &thread->sleeps, ns, now) :
		0;
	if (likely(!weight))
		return;
	thread->slept_as = state;
	thread->sleep = (struct op_wait_part){ ns, weight };
	thread->waker = op_waker_take(now);
}

void op_waits_start(void)
{
	int cpu;

	if (!op_threads)
		return;
	for_each_possible_cpu(cpu)
		per_cpu(choosers, cpu) = (struct op_wait_chooser){ .seed = get_random_u64() };
	waits.start = ktime_get_mono_fast_ns();
	/* Publishes all of the above. Pairs with the acquires in the probes. */
	smp_store_release(&waits.active, true);
}

static void add_sleeper(struct task_struct *task)
{
	struct op_thread *thread = op_thread_find(task);
	unsigned long flags;

	if (thread && READ_ONCE(thread->state) != OP_STATE_RUNNING)
		return;
	raw_spin_lock_irqsave(&task->pi_lock, flags);
	/* A task that is waking or new is about to be queued, and then met by a probe. */
	if (!task->exit_state && !task_is_running(task) &&
	    !(READ_ONCE(task->__state) & (TASK_WAKING | TASK_NEW))) {
		thread = find_or_add_sleeper(task, ktime_get_mono_fast_ns());
		if (thread)
			mend_missed_switch(thread, task);
	}
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
}

/* This is done while the probes still run, as afterwards a sleeper may wake unseen. */
static void add_sleepers(void)
{
	struct task_struct *process, *task;

	rcu_read_lock();
	for_each_process_thread(process, task)
		add_sleeper(task);
	rcu_read_unlock();
}

/* The rest have been on a run queue throughout, without a turn on a CPU. */
static void add_runners(u64 end)
{
	struct task_struct *process, *task;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		enum op_state state = sleep_state(READ_ONCE(task->__state));

		if (task->exit_state || task->start_time >= end || op_thread_find(task))
			continue;
		preempt_disable();
		add_thread(task, task_is_running(task) ? OP_STATE_RUNNABLE : state, end);
		preempt_enable();
	}
	rcu_read_unlock();
}

struct op_thread *op_waits_add_current(void)
{
	/* Inside a switch, the entry of a task that has ended may just have been removed. */
	if (!READ_ONCE(waits.active) || (READ_ONCE(current->__state) & TASK_DEAD))
		return NULL;
	return add_thread(current, OP_STATE_RUNNING, ktime_get_mono_fast_ns());
}

/* Context: interrupts off. */
static void add_current(void *unused)
{
	if (current->pid && !op_thread_find(current))
		op_waits_add_current();
}

void op_waits_set_observer(op_thread_observer *observer)
{
	waits.observer = observer;
}

static void tell_observer(struct op_thread *thread, u64 end)
{
	local_irq_disable();
	waits.observer(thread, end, &op_closing_ring);
	local_irq_enable();
}

static void record_last_wait(struct op_thread *thread, u64 end)
{
	op_wait_record_unfinished(thread, op_thread_key(thread), end, &op_closing_ring);
}

static void record_wanted(void (*record)(struct op_thread *thread, u64 end), u64 end)
{
	unsigned int i;

	for (i = 0; i < OP_MAX_THREADS; i++) {
		struct op_thread *thread = &op_threads->threads[i];

		if (!op_thread_key(thread) || !is_wanted(thread))
			continue;
		record(thread, end);
		cond_resched();
	}
}

void op_waits_stop(void)
{
	if (!waits.active)
		return;
	cpus_read_lock();
	add_sleepers();
	on_each_cpu(add_current, NULL, true);
	waits.end = ktime_get_mono_fast_ns();
	WRITE_ONCE(waits.active, false);
	/* The probes run with interrupts off, so this waits for those that are under way. */
	kick_all_cpus_sync();
	add_runners(waits.end);
	cpus_read_unlock();
}

void op_waits_record_rest(void)
{
	if (!op_threads)
		return;
	op_wait_records_sync();
	/*
	 * The closing ring has room for the totals of a full table, but not for all their stacks.
	 */
	record_wanted(op_wait_record_last_totals, waits.end);
	if (waits.observer)
		record_wanted(tell_observer, waits.end);
	record_wanted(record_last_wait, waits.end);
	op_threads_clear();
	op_wakers_clear();
}

/*
 * Copies the entry of a task that is off its CPU. A waker would need the pi_lock to change it, and
 * a CPU would have to run the task. Returns false if one has. Context: under RCU.
 */
static bool copy_waiter(const struct op_thread *thread, struct task_struct *task,
			struct op_thread *ret)
{
	unsigned long flags;
	bool is_sound;

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	/* Pairs with the release in switch_out(). */
	is_sound = smp_load_acquire(&thread->state) != OP_STATE_RUNNING;
	*ret = data_race(*thread); /* it is dropped if the task has run */
	/* The copy must be whole before we check that the task has not run. */
	smp_rmb();
	is_sound = is_sound && op_thread_key(thread) == task &&
		READ_ONCE(thread->state) == ret->state && !op_task_on_cpu(task);
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	/* The waker's stack stays the entry's. */
	ret->waker = 0;
	return is_sound && is_wanted(ret);
}

void op_waits_census(struct op_ring *ring, u64 now)
{
	unsigned int i;

	if (!waits.active)
		return;
	add_sleepers();
	for (i = 0; i < OP_MAX_THREADS; i++) {
		const struct op_thread *thread = &op_threads->threads[i];
		struct task_struct *task;
		struct op_thread copy;

		if (!op_thread_key(thread))
			continue;
		rcu_read_lock();
		task = op_thread_task(thread);
		if (task && copy_waiter(thread, task, &copy) && copy.since <= now)
			op_wait_record_unfinished(&copy, task, now, ring);
		rcu_read_unlock();
		cond_resched();
	}
}

void op_waits_find_overdue(struct op_overdue_query *query)
{
	u64 now = ktime_get_mono_fast_ns();
	struct task_struct *process, *task;

	if (!waits.active)
		return;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		struct op_thread *thread, copy;

		if (sleep_state(READ_ONCE(task->__state)) != OP_STATE_BLOCKED ||
		    same_thread_group(task, current))
			continue;
		add_sleeper(task);
		thread = op_thread_find(task);
		if (!thread || !copy_waiter(thread, task, &copy) ||
		    copy.state != OP_STATE_BLOCKED || copy.since < query->start ||
		    op_thread_elapsed(&copy, now) < query->min_ns)
			continue;
		query->start = copy.since;
		query->ns = op_thread_elapsed(&copy, now);
		query->who = copy.tid;
		memcpy(query->comm, copy.comm, sizeof(query->comm));
	}
	rcu_read_unlock();
}

static struct op_probe probes[] = {
	{ "sched_switch", on_switch },
	{ "sched_waking", on_waking },
	{},
};

unsigned long op_waits_bytes(void)
{
	if (!op_settings_want_waits(&op_session_settings))
		return 0;
	return sizeof(*op_threads) + op_wait_records_bytes() + OP_CLOSING_RING_BYTES;
}

int op_waits_init(void)
{
	const struct op_settings *settings = &op_session_settings;
	int err;

	if (!op_settings_want_waits(settings))
		return 0;
	if (!cpumask_subset(cpu_possible_mask, &settings->cpus))
		return op_fail(-EINVAL, "waits move between CPUs, so all CPUs must be sampled");
	waits.target_only = op_settings_want_only_targets(settings);
	err = op_closing_ring_allocate() ?: op_threads_init();
	if (err)
		return err;
	err = op_wait_records_init();
	if (err)
		goto undo_threads;
	err = op_probes_attach(probes);
	if (err)
		goto undo_records;
	return 0;

undo_records:
	op_wait_records_deinit();
undo_threads:
	op_threads_deinit();
	return err;
}

void op_waits_deinit(void)
{
	if (!op_threads)
		return;
	op_probes_detach(probes);
	op_wait_records_deinit();
	op_threads_deinit();
}
