// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A waiter's stack is taken while it waits, so that nobody has to wait for that too. While waits
 * are few, each is kept whole, and gives its stack as it begins. Beyond that, a wait is kept if it
 * is long, or if it is met: by a tick while it spins, or by a point from the time that it goes to
 * sleep. The tick then brings the stack, and a sleeper gives its own when it is back on a CPU.
 */
#include <linux/ktime.h>
#include <linux/mutex.h>

#include "kmod/base/task_switches.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"
#include "kmod/locks/lock_waits.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/unwind/unwind_task.h"

/* All CPUs together take one stack in this time with a lock held, at most. */
#define LATE_STACK_GAP_NS (OP_LONG_WAIT_NS / 8)

static struct {
	bool see_tasks;
	bool see_irqs_off;
} ticks __read_mostly;

static atomic64_t last_late_stack;

static void follow(struct op_lock_wait *wait, u64 now)
{
	if (!wait->points_since)
		WRITE_ONCE(wait->points_since, now);
	if (!wait->is_follower)
		wait->is_follower = op_hold_follow(op_wait_key(wait), wait->type, now);
}

static void unfollow(struct op_lock_wait *wait)
{
	if (wait->is_follower)
		op_hold_unfollow(op_wait_key(wait));
	wait->is_follower = false;
}

/* If the lock is let go meanwhile, the rest of the time that the stack takes is no waiting. */
static void give_stack(struct op_lock_space *space, struct op_lock_wait *wait)
{
	struct op_lock_record record = op_lock_wait_record(wait, OP_LOCK_WAITER, wait->began);
	const struct op_hold_slot *slot;
	u64 now, since;

	WRITE_ONCE(wait->has_stack, true);
	op_lock_find_home(&record);
	op_lock_write_with_stack(space, &record);
	if (!op_lock_is_free(wait->lock, wait->type))
		return;
	slot = op_hold_find(op_wait_key(wait));
	since = max(wait->began, slot ? READ_ONCE(slot->released_at) : 0);
	now = ktime_get_mono_fast_ns();
	wait->excess_ns = now > since ? min_t(u64, now - since, U32_MAX) : 0;
}

/* Ticks cannot meet a sleeper, and a whole wait is to be explained by all the holds in it. */
static bool is_met_by_points(const struct op_lock_wait *wait, struct op_lock_attempt attempt)
{
	return attempt.will_sleep || wait->is_whole || !ticks.see_tasks ||
		(attempt.irqs_were_off && !ticks.see_irqs_off);
}

static void start(struct op_lock_space *space, struct op_lock_wait *wait,
		  struct op_lock_attempt attempt, u32 waiter, enum op_context context)
{
	u64 now = ktime_get_mono_fast_ns();

	*wait = (struct op_lock_wait){
		.began = now,
		.waiter = waiter,
		.type = attempt.type,
		.context = context,
		.is_queued = attempt.will_sleep,
		.is_whole = op_lock_is_rare(&space->waits_spent_until, now, OP_LONG_WAIT_NS),
	};
	/* A tick on this CPU must not see the entry before it is filled in. */
	barrier();
	WRITE_ONCE(wait->lock, attempt.lock);
	if (is_met_by_points(wait, attempt))
		follow(wait, now);
	/* With interrupts off, a sleeping lock's own inner lock is held. */
	if (wait->is_whole && !(attempt.will_sleep && attempt.irqs_were_off))
		give_stack(space, wait);
}

static void begin_spin(struct op_lock_space *space, struct op_lock_attempt attempt)
{
	struct op_spins *spins = this_cpu_ptr(&op_spins);
	struct op_lock_wait *outer = op_innermost_spin();
	enum op_context context = op_current_context();

	/* An rwlock queues its waiters on a spinlock of its own, which is part of the same wait. */
	if (spins->depth == OP_MAX_SPINS || (outer && outer->context == context))
		return;
	start(space, &spins->waits[spins->depth], attempt, smp_processor_id(), context);
	barrier();
	WRITE_ONCE(spins->depth, spins->depth + 1);
}

/* Returns the current task's entry, without the wait that it may have had for another lock. */
static struct op_lock_wait *entry_for(void *lock)
{
	struct op_lock_wait *wait = op_sleeper_find(current) ?: op_sleeper_add();

	if (!wait) {
		op_stat_count(OP_STAT_NO_LOCK_WAITER);
	} else if (wait->lock && wait->lock != lock) {
		unfollow(wait);
		WRITE_ONCE(wait->lock, NULL);
	}
	return wait;
}

static void announce(struct op_lock_wait *wait, void *lock, enum op_lock_type type)
{
	*wait = (struct op_lock_wait){ .waiter = current->pid,
				       .type = type,
				       .context = OP_CONTEXT_TASK };
	barrier();
	WRITE_ONCE(wait->lock, lock);
}

/* With lockdep, a mutex has no fast path, and a free one passes the tracepoints too. */
static bool finds_free_mutex(struct op_lock_attempt attempt)
{
	return IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC) && attempt.type == OP_LOCK_MUTEX &&
		!attempt.will_sleep && !mutex_is_locked((struct mutex *)attempt.lock);
}

void op_lock_wait_begin(struct op_lock_space *space, struct op_lock_attempt attempt)
{
	struct op_lock_wait *wait;

	if (attempt.type <= OP_LOCK_RWLOCK_WRITE) {
		begin_spin(space, attempt);
		return;
	}
	wait = entry_for(attempt.lock);
	if (!wait)
		return;
	/* A mutex begins again each time that its waiter changes between spinning and sleeping. */
	if (!wait->lock && finds_free_mutex(attempt)) {
		announce(wait, attempt.lock, OP_LOCK_MUTEX);
	} else if (!wait->lock || !wait->began) {
		start(space, wait, attempt, current->pid, OP_CONTEXT_TASK);
	} else if (attempt.will_sleep && !wait->is_queued) {
		wait->is_queued = true;
		follow(wait, ktime_get_mono_fast_ns());
	}
}

void op_lock_wait_announce(void *lock)
{
	struct op_lock_wait *wait = entry_for(lock);

	if (wait)
		announce(wait, lock, OP_LOCK_PERCPU_WRITE);
}

void op_lock_wait_check_announced(struct op_lock_wait *wait, u64 now)
{
	struct task_struct *owner;

	if (wait->type != OP_LOCK_MUTEX)
		return;
	owner = op_lock_owner(wait->lock, OP_LOCK_MUTEX);
	if (owner && owner != current)
		wait->began = now;
}

/* No tick has met this wait, or none could. Its stack has to be taken with the lock held. */
static noinline void write_without_stack(struct op_lock_space *space, struct op_lock_record *record)
{
	s64 last = atomic64_read(&last_late_stack);

	op_lock_find_home(record);
	if ((s64)record->time - last >= LATE_STACK_GAP_NS &&
	    atomic64_try_cmpxchg(&last_late_stack, &last, record->time)) {
		op_lock_write_with_stack(space, record);
		return;
	}
	op_sample_caller(&space->sample, NULL, record->time);
	op_lock_write(record, &space->sample);
}

static __always_inline bool is_long_or_met(const struct op_lock_wait *wait, u64 now)
{
	return wait->began + OP_LONG_WAIT_NS <= now || READ_ONCE(wait->is_ticked) ||
		(wait->points_since && op_lock_covers_point(wait->points_since, now));
}

/* The waiter now holds the lock, so all that is done here makes the others wait longer. */
static __always_inline void finish(struct op_lock_space *space, const struct op_lock_wait *wait,
				   bool has_lock)
{
	u64 now = ktime_get_mono_fast_ns(), free_since = 0;
	struct op_lock_record *record = &space->ended;
	bool is_whole = wait->is_whole || wait->began + OP_LONG_WAIT_NS <= now;
	u64 key = op_wait_key(wait);

	if (wait->is_follower)
		free_since = op_hold_unfollow(key);
	if (has_lock && wait->granted_at > wait->slept_at)
		free_since = wait->granted_at;
	if (has_lock && op_hold_find(key))
		op_hold_begin(key, wait->type, now);
	if (!is_whole && !is_long_or_met(wait, now))
		return;
	__this_cpu_write(op_cpu_buffers.last_lock_wait, now);
	op_lock_write_ended(space);
	*record = (struct op_lock_record){
		.header = OP_RECORD_HEADER(OP_RECORD_LOCK, *record),
		.event = OP_LOCK_WAIT,
		.type = wait->type,
		.flags = (is_whole ? OP_LOCK_WHOLE : 0) | (wait->slept_at ? OP_LOCK_SLEPT : 0),
		.lock = (u64)wait->lock,
		.time = now - wait->excess_ns,
		.began = wait->began,
		.free_since = free_since,
		.points_since = wait->points_since,
		.waiter = wait->waiter,
	};
	if (unlikely(!READ_ONCE(wait->has_stack))) {
		write_without_stack(space, record);
		record->header.size = 0;
	}
}

/* Ticks leave a wait alone while the workspace is busy, so it can stay in its place meanwhile. */
void op_lock_wait_end(struct op_lock_space *space, void *lock, bool has_lock)
{
	struct op_lock_wait *wait = op_innermost_spin();

	if (wait && wait->lock == lock) {
		finish(space, wait, has_lock);
		this_cpu_dec(op_spins.depth);
		return;
	}
	wait = op_sleeper_find(current);
	if (!wait || wait->lock != lock)
		return;
	if (wait->began)
		finish(space, wait, has_lock);
	else if (wait->type == OP_LOCK_MUTEX && has_lock && op_hold_find(op_wait_key(wait)))
		op_hold_begin(op_wait_key(wait), OP_LOCK_MUTEX, ktime_get_mono_fast_ns());
	op_sleeper_remove(wait);
}

void op_lock_wait_pause(struct op_lock_space *space, struct op_lock_wait *wait, bool is_preempted)
{
	if (!wait->lock)
		return;
	/* Until the semaphore blocks readers, its writer only sleeps for a grace period. */
	if (!wait->began && wait->type == OP_LOCK_PERCPU_WRITE && !is_preempted &&
	    op_percpu_rwsem_is_blocked(wait->lock))
		start(space, wait,
		      (struct op_lock_attempt){ wait->lock, OP_LOCK_PERCPU_WRITE, true, true },
		      current->pid, OP_CONTEXT_TASK);
	if (!wait->began)
		return;
	/* Without a hook, a mutex changes hands unseen while its waiters only spin. */
	if (!wait->slept_at && wait->type == OP_LOCK_MUTEX && !op_holds_are_hooked(OP_LOCK_MUTEX))
		op_hold_begin(op_wait_key(wait), OP_LOCK_MUTEX, ktime_get_mono_fast_ns());
	wait->switches = op_task_switches(current);
	WRITE_ONCE(wait->slept_at, ktime_get_mono_fast_ns());
	follow(wait, wait->slept_at);
	/* A mutex does not know of a preempted spinner, so others take it without a tracepoint. */
	if (!wait->is_queued && !op_holds_are_hooked(OP_LOCK_MUTEX))
		unfollow(wait);
}

/* If the interrupt is late and the task has moved on, it gives no stack. Context: hardirq. */
static void take_resumed_stack(struct irq_work *work)
{
	struct op_lock_record record;
	struct op_lock_space *space;
	struct op_lock_wait *wait;
	struct pt_regs *regs;
	unsigned long flags;

	space = op_lock_enter(&flags);
	if (!space)
		return;
	wait = space->resumed == current ? op_sleeper_find(current) : NULL;
	regs = wait && wait->lock && wait->began ? op_interrupted_regs_near(space->resumed_sp) :
						   NULL;
	space->resumed = NULL;
	if (regs) {
		record = op_lock_wait_record(wait, OP_LOCK_WAITER, ktime_get_mono_fast_ns());
		op_lock_find_home(&record);
		op_sample_begin(&space->sample, OP_CONTEXT_TASK, record.time);
		op_sample_task(&space->sample, current);
		op_sample_sleeper(&space->sample, regs);
		op_lock_write(&record, &space->sample);
		WRITE_ONCE(wait->has_stack, true);
	}
	op_lock_leave(space, flags);
}

void op_lock_wait_resume(struct op_lock_space *space, struct op_lock_wait *wait,
			 struct task_struct *task)
{
	if (!wait->lock || !wait->began || wait->has_stack ||
	    !(wait->is_whole || is_long_or_met(wait, ktime_get_mono_fast_ns())))
		return;
	space->resumed = task;
	space->resumed_sp = op_saved_sp(task);
	irq_work_queue(&space->resumption);
}

void op_lock_waits_start(bool ticks_see_tasks, bool ticks_see_irqs_off)
{
	int cpu;

	ticks.see_tasks = ticks_see_tasks;
	ticks.see_irqs_off = ticks_see_irqs_off;
	for_each_possible_cpu(cpu) {
		struct op_lock_space *space = per_cpu_ptr(op_lock_spaces, cpu);

		space->resumption = IRQ_WORK_INIT_HARD(take_resumed_stack);
		space->waits_spent_until = -OP_LOCK_BURST_NS;
		space->holds_spent_until = -OP_LOCK_BURST_NS;
	}
}
