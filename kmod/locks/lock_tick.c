// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/ktime.h>
#include <linux/pgtable.h>

#include "kmod/locks/lock_ftrace.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"
#include "kmod/locks/lock_hooks.h"
#include "kmod/locks/lock_tick.h"
#include "kmod/locks/lock_waits.h"
#include "kmod/sampling/sample.h"

/* A slow path spins in a helper, which may call a sanitizer or the hypervisor. */
#define MAX_SPINNING_DEPTH 6

/* The last time that some code entered a slow path. It may have left that long ago. */
struct entry {
	void *lock; /* or NULL */
	struct op_hooked_call call;
	u8 type;
};

enum {
	RWSEM_ENTRY = OP_NR_CONTEXTS, /* it is apart, as an rwsem has a spinlock inside */
	NR_ENTRIES
};

/* One CPU's. Ticks do not interrupt each other. */
struct watch {
	struct entry entries[NR_ENTRIES];
	/* What the current tick has found: a wait, or else up to two entries. */
	struct op_lock_wait *wait;
	u64 time;
	bool is_free[2];
};

static DEFINE_PER_CPU(struct watch, watches);
static bool entries_are_seen __read_mostly;

void op_lock_ticks_start(bool sees_entries)
{
	int cpu;

	entries_are_seen = sees_entries;
	for_each_possible_cpu(cpu)
		per_cpu(watches, cpu) = (struct watch){};
}

/* The idle task is a task like any other here. */
static struct entry *entry_of(struct watch *watch, enum op_context context)
{
	return &watch->entries[context == OP_CONTEXT_IDLE ? OP_CONTEXT_TASK : context];
}

static bool is_inner_lock(const struct entry *entry, const void *lock)
{
#ifdef CONFIG_QUEUED_RWLOCKS
	return entry->type != OP_LOCK_SPINLOCK &&
		lock == entry->lock + offsetof(arch_rwlock_t, wait_lock);
#else
	return false;
#endif
}

void op_lock_note_entry(void *lock, enum op_lock_type type, struct op_hooked_call call)
{
	struct watch *watch = this_cpu_ptr(&watches);
	struct entry *entry = type == OP_LOCK_RWSEM_WRITE ? &watch->entries[RWSEM_ENTRY] :
							    entry_of(watch, op_current_context());

	if (type == OP_LOCK_SPINLOCK && is_inner_lock(entry, lock))
		return;
	/* A tick on this CPU must not see the lock with the fields of another. */
	WRITE_ONCE(entry->lock, NULL);
	barrier();
	entry->call = call;
	entry->type = type;
	barrier();
	WRITE_ONCE(entry->lock, lock);
}

/*
 * Returns whether the lock is free. Otherwise it asks for a record of the next release, if that is
 * sure to be the holder's. An rwsem with only a spinning writer still lets new readers in.
 */
static bool look_at(void *lock, enum op_lock_type type, u64 now)
{
	if (op_lock_is_free(lock, type))
		return true;
	if (type == OP_LOCK_RWSEM_WRITE && !op_lock_owner(lock, type))
		return false;
	if (op_holds_are_hooked(type) || (type == OP_LOCK_SPINLOCK && op_spinlock_has_queue(lock)))
		op_hold_tick((u64)lock, type, now);
	return false;
}

static struct entry *candidate(struct watch *watch, enum op_context context, int which)
{
	if (!which)
		return entry_of(watch, context);
	return context == OP_CONTEXT_TASK ? &watch->entries[RWSEM_ENTRY] : NULL;
}

/* This comes before any slow work, as the holder runs on meanwhile. */
static void begin_tick(enum op_context context)
{
	struct watch *watch = this_cpu_ptr(&watches);
	struct op_lock_wait *wait = op_innermost_spin();
	int i;

	watch->time = 0;
	/* Pairs with the release in op_locks_start(), so that we see the tables cleared. */
	if (!smp_load_acquire(&op_locks_are_active) || this_cpu_ptr(op_lock_spaces)->is_busy)
		return;
	if (!wait || wait->context != context)
		wait = context == OP_CONTEXT_TASK ? op_sleeper_find(current) : NULL;
	watch->time = ktime_get_mono_fast_ns();
	if (wait && READ_ONCE(wait->lock) && !wait->began)
		op_lock_wait_check_announced(wait, watch->time);
	watch->wait = wait && READ_ONCE(wait->lock) && wait->began ? wait : NULL;
	if (watch->wait) {
		watch->is_free[0] =
			!wait->points_since && look_at(wait->lock, wait->type, watch->time);
		return;
	}
	for (i = 0; i < ARRAY_SIZE(watch->is_free); i++) {
		const struct entry *entry = candidate(watch, context, i);

		if (entry && entry->lock)
			watch->is_free[i] = look_at(entry->lock, entry->type, watch->time);
	}
}

/* Until a call has passed its hook, which lies among the modules, the entry is of an earlier call.
 */
static bool is_in_slow_path(const struct op_sample_record *sample, const struct entry *entry)
{
	int i;

	if (sample->frames[0] - entry->call.function < OP_HOOK_REACH)
		return false;
	for (i = 0; i < min_t(int, sample->nr_kernel, MAX_SPINNING_DEPTH); i++) {
		if (sample->frames[i] == entry->call.return_address)
			return i > 0;
		if (sample->frames[i] >= MODULES_VADDR && sample->frames[i] < MODULES_END)
			return false;
	}
	return false;
}

/* Forgets the entries whose code has moved on, so that later ticks ask for no release in vain. */
static bool find_entry(struct watch *watch, const struct op_sample_record *sample,
		       struct op_lock_record *record)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(watch->is_free); i++) {
		struct entry *entry = candidate(watch, sample->flags & OP_CONTEXT_MASK, i);

		if (!entry || !entry->lock)
			continue;
		if (is_in_slow_path(sample, entry)) {
			record->lock = (u64)entry->lock;
			record->type = entry->type;
			record->flags = watch->is_free[i] ? OP_LOCK_FREE : 0;
			return true;
		}
		entry->lock = NULL;
	}
	return false;
}

static void end_tick(const struct op_sample_record *sample, u64 since)
{
	struct watch *watch = this_cpu_ptr(&watches);
	struct op_lock_record record = { .event = OP_LOCK_WAITER, .time = watch->time };
	struct op_lock_wait *wait = watch->wait;

	if (!watch->time || (wait && wait->points_since && wait->has_stack))
		return;
	if (wait) {
		record = op_lock_wait_record(wait, OP_LOCK_WAITER, watch->time);
		record.flags = watch->is_free[0] ? OP_LOCK_FREE : 0;
		wait->has_stack = true;
		wait->is_ticked |= !wait->points_since;
	} else if (!find_entry(watch, sample, &record) && entries_are_seen &&
		   sample->nr_kernel > 1) {
		return;
	}
	record.flags |= OP_LOCK_TICK;
	record.tick_ns = wait && wait->points_since ? 0 : sample->time - since;
	if (record.lock) {
		op_lock_find_home(&record);
		op_lock_note_contention();
	}
	op_lock_write(&record, sample);
}

const struct op_sample_observer op_lock_ticks = { begin_tick, end_tick };
