// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The probes run inside any lock's slow path, in any context, and wait for nothing. Most calls only
 * read the clock. lock_waits.c says which waits get a stack, and lock_holds.h how holders are
 * found.
 */
#include <linux/ktime.h>
#include <trace/events/lock.h>

#include "kmod/base/last_error.h"
#include "kmod/base/probes.h"
#include "kmod/base/session_lock.h"
#include "kmod/base/settings.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"
#include "kmod/locks/lock_hooks.h"
#include "kmod/locks/lock_rest.h"
#include "kmod/locks/lock_tick.h"
#include "kmod/locks/lock_waits.h"
#include "kmod/locks/locks.h"
#include "kmod/stream/cpu_buffer.h"

static bool has_slow_path_hooks __read_mostly;
static u64 stopped_at;

static_assert(OP_CONTENDS_SPIN == LCB_F_SPIN && OP_CONTENDS_READ == LCB_F_READ &&
	      OP_CONTENDS_WRITE == LCB_F_WRITE && OP_CONTENDS_RT == LCB_F_RT &&
	      OP_CONTENDS_PERCPU == LCB_F_PERCPU && OP_CONTENDS_MUTEX == LCB_F_MUTEX);

static void on_begin(void *unused, void *lock, unsigned int lock_flags)
{
	struct op_lock_attempt attempt = { lock, op_lock_type_of(lock_flags),
					   !(lock_flags & LCB_F_SPIN) };
	struct op_lock_space *space;
	unsigned long flags;

	/* Linux 6.1 would count a grace period as such a wait, and later ones miss the readers. */
	if (attempt.type == OP_LOCK_PERCPU_WRITE && has_slow_path_hooks)
		return;
	/* Whoever stops the sampling holds this one, so a wait for it would look like a deadlock.
	 */
	space = lock != &op_session_mutex ? op_lock_enter(&flags) : NULL;
	if (!space)
		return;
	attempt.irqs_were_off = irqs_disabled_flags(flags);
	op_lock_note_contention();
	op_lock_write_ended(space);
	op_lock_wait_begin(space, attempt);
	op_lock_leave(space, flags);
}

static void on_end(void *unused, void *lock, int result)
{
	struct op_lock_space *space;
	unsigned long flags;

	space = op_lock_enter(&flags);
	if (unlikely(!space)) {
		op_hold_miss((u64)lock);
		return;
	}
	op_lock_wait_end(space, lock, !result);
	op_lock_leave(space, flags);
}

/* Context: in @prev, under the run queue's lock, with interrupts off. */
static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct op_lock_wait *leaving = op_sleeper_find(prev), *coming = op_sleeper_find(next);
	struct op_lock_space *space;
	unsigned long flags;

	if (!leaving && !coming && !this_cpu_read(op_lock_spaces->ended.header.size))
		return;
	space = op_lock_enter(&flags);
	if (!space)
		return;
	op_lock_write_ended(space);
	if (leaving)
		op_lock_wait_pause(space, leaving, preempt || !prev_state);
	if (coming)
		op_lock_wait_resume(space, coming, next);
	op_lock_leave(space, flags);
}

/* One release may wake several waiters, and may have passed a tracepoint before that. */
static bool is_reported(const struct op_hold_slot *slot, u64 earliest)
{
	u64 released_at = READ_ONCE(slot->released_at);

	return READ_ONCE(slot->releaser) == current && released_at >= READ_ONCE(slot->held_since) &&
		released_at >= earliest;
}

/* Takes the stack of a release that has no hook. */
static void note_release(struct op_release release, u8 record_flags)
{
	struct op_lock_record record;
	struct op_lock_space *space;
	unsigned long flags;

	space = op_lock_enter(&flags);
	if (!space) {
		op_hold_miss(release.key);
		return;
	}
	if (op_hold_end(space, release, &record)) {
		record.flags |= record_flags;
		op_lock_write_with_stack(space, &record);
	}
	op_lock_leave(space, flags);
}

/*
 * A release before the task went to sleep has woken nobody, and so may be unseen. A signal can wake
 * the task too, which the reader tells by the stack.
 *
 * Context: in the waker, under the task's pi_lock or in the task.
 */
static void on_waking(void *unused, struct task_struct *task)
{
	struct op_lock_wait *wait = op_sleeper_find(task);
	struct op_release release = {};
	struct op_hold_slot *slot;

	if (!wait || !READ_ONCE(wait->lock))
		return;
	if (op_lock_is_read(wait->type))
		WRITE_ONCE(wait->granted_at, ktime_get_mono_fast_ns());
	if (op_holds_are_hooked(wait->type))
		return;
	release.key = op_wait_key(wait);
	release.earliest = READ_ONCE(wait->slept_at) ?: wait->points_since;
	slot = op_hold_find(release.key);
	if (!slot || is_reported(slot, release.earliest))
		return;
	/* Each of its readers wakes this one, and so does each that fails to become one. */
	if (wait->type == OP_LOCK_PERCPU_WRITE)
		release = (struct op_release){ release.key, wait->points_since, true };
	note_release(release, OP_LOCK_BY_WAKE);
}

/* Context: in the holder, mostly just before the release. */
static void on_release(void *unused, void *lock)
{
	struct op_release release = { op_lock_key((u64)lock, OP_LOCK_SEMAPHORE) };
	struct op_hold_slot *slot = op_hold_find(release.key);

	/* A spinlock comes here only with a queue, also one that is inside another lock. */
	if (!slot || op_spinlock_has_queue(lock)) {
		release.key = (u64)lock;
		slot = op_hold_find(release.key);
	}
	if (!slot || op_holds_are_hooked(READ_ONCE(slot->type)))
		return;
	release.is_shared = READ_ONCE(slot->type) == OP_LOCK_PERCPU_WRITE;
	note_release(release, 0);
}

static struct op_probe probes[] = {
	{ "contention_begin", on_begin },
	{ "contention_end", on_end },
	{ "sched_switch", on_switch },
	{ "sched_waking", on_waking },
	{ "contended_release", on_release, .is_optional = true },
	{},
};

void op_locks_start(bool ticks_see_irqs_off)
{
	if (!op_sleepers)
		return;
	op_lock_waiters_clear();
	op_holds_clear();
	op_lock_waits_start(!op_settings_want_only_targets(&op_session_settings),
			    ticks_see_irqs_off);
	has_slow_path_hooks = op_lock_hooks_start();
	op_lock_ticks_start(has_slow_path_hooks);
	/* Publishes all of the above. Pairs with the acquire in op_lock_enter(). */
	smp_store_release(&op_locks_are_active, true);
}

void op_locks_stop(void)
{
	stopped_at = ktime_get_mono_fast_ns();
	WRITE_ONCE(op_locks_are_active, false);
}

void op_locks_census(struct op_ring *ring, u64 now)
{
	if (op_sleepers)
		op_lock_record_sleepers(ring, now);
}

void op_locks_record_rest(void)
{
	int cpu;

	if (!op_sleepers)
		return;
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(op_lock_spaces, cpu)->resumption);
	op_lock_record_rest(stopped_at);
	op_lock_hooks_stop();
}

unsigned long op_locks_bytes(void)
{
	if (!op_settings_want_locks(&op_session_settings))
		return 0;
	return sizeof(*op_sleepers) + num_possible_cpus() * sizeof(struct op_lock_space) +
		OP_CLOSING_RING_BYTES;
}

int op_locks_init(void)
{
	const struct op_settings *settings = &op_session_settings;
	int err;

	if (!op_settings_want_locks(settings))
		return 0;
	if (!cpumask_subset(cpu_possible_mask, &settings->cpus))
		return op_fail(-EINVAL, "any CPU may hold a lock, so all CPUs must be sampled");
	if (op_settings_use_counters(settings))
		return op_fail(-EINVAL,
			       "spinning is timed by ticks, so locks do not go with events");
	op_lock_spaces = alloc_percpu(struct op_lock_space);
	if (!op_lock_spaces)
		return -ENOMEM;
	err = op_closing_ring_allocate() ?: op_lock_waiters_init();
	if (err)
		goto undo_spaces;
	err = op_probes_attach(probes);
	if (err)
		goto undo_waiters;
	op_sample_set_observer(&op_lock_ticks);
	return 0;

undo_waiters:
	op_lock_waiters_deinit();
undo_spaces:
	free_percpu(op_lock_spaces);
	return err;
}

void op_locks_deinit(void)
{
	if (!op_sleepers)
		return;
	op_sample_set_observer(NULL);
	op_probes_detach(probes);
	op_lock_waiters_deinit();
	free_percpu(op_lock_spaces);
}
