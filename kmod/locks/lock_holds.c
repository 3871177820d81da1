// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/ktime.h>

#include "kmod/locks/lock_holds.h"

/* A wait may span several holds, so a CPU keeps more of those. */
#define HOLD_GAP_NS (OP_LONG_WAIT_NS / 4)
#define READER_BITS 11

struct op_hold_slot op_hold_slots[1 << OP_HOLD_SLOT_BITS];

/* When a task last began to read a lock. A collision only makes a hold seem shorter. */
static u64 read_since[1 << READER_BITS];

static unsigned int hooked_types __read_mostly;
static u64 hooked_since __read_mostly;

void op_holds_clear(void)
{
	memset(op_hold_slots, 0, sizeof(op_hold_slots));
}

void op_holds_set_hooked(unsigned int types, u64 now)
{
	WRITE_ONCE(hooked_since, now);
	/* Pairs with the acquire below. Without it, a hold could count from before the hooks. */
	smp_store_release(&hooked_types, types);
}

bool op_holds_are_hooked(enum op_lock_type type)
{
	/* Pairs with the release above. */
	return smp_load_acquire(&hooked_types) & BIT(type);
}

static u64 *reader_of(u64 key)
{
	return &read_since[hash_64(key + hash_ptr(current, 32), READER_BITS)];
}

/*
 * Gives a lock its slot, with @more followers, and stores how many it had. A lock that only a tick
 * has met gives way to another, which costs that tick its holder.
 */
static struct op_hold_slot *claim(u64 key, enum op_lock_type type, u64 more, u64 *before)
{
	struct op_hold_slot *slot = op_hold_slot_of(key);
	s64 users = atomic64_read(&slot->users);
	u64 tag = key << OP_FOLLOWER_BITS;

	do {
		*before = users & OP_MAX_FOLLOWERS;
		if (*before == OP_MAX_FOLLOWERS || (*before && users - *before != tag))
			return NULL;
	} while (!atomic64_try_cmpxchg(&slot->users, &users, tag + *before + more));
	if (users - *before != tag)
		WRITE_ONCE(slot->ticked_at, 0);
	if (!*before)
		WRITE_ONCE(slot->type, type);
	return slot;
}

bool op_hold_follow(u64 key, enum op_lock_type type, u64 now)
{
	u64 before;
	struct op_hold_slot *slot = claim(key, type, 1, &before);

	if (slot && !before) {
		WRITE_ONCE(slot->released_at, 0);
		WRITE_ONCE(slot->held_since, now);
	}
	return slot;
}

/*
 * Returns the time of the last release, unless the lock may have been taken since. Anyone can take
 * a spinning lock unseen, and so can a spinning writer take an rwsem. Only a hook then sees the
 * release that would tell.
 */
static u64 free_since(const struct op_hold_slot *slot)
{
	u64 released_at = READ_ONCE(slot->released_at);
	enum op_lock_type type = READ_ONCE(slot->type);

	if (type <= OP_LOCK_RWSEM_WRITE && type != OP_LOCK_MUTEX &&
	    (!op_holds_are_hooked(type) || released_at < READ_ONCE(hooked_since)))
		return 0;
	return released_at;
}

u64 op_hold_unfollow(u64 key)
{
	struct op_hold_slot *slot = op_hold_slot_of(key);
	u64 since = free_since(slot);

	if (since < READ_ONCE(slot->held_since))
		since = 0;
	atomic64_dec(&slot->users);
	return since;
}

void op_hold_begin(u64 key, enum op_lock_type type, u64 now)
{
	struct op_hold_slot *slot = op_hold_find(key);

	if (slot && op_lock_is_read(type)) {
		WRITE_ONCE(*reader_of(key), now);
	} else if (slot) {
		WRITE_ONCE(slot->held_since, now);
		WRITE_ONCE(slot->taker, current);
		WRITE_ONCE(slot->ticked_at, 0);
	}
}

void op_hold_tick(u64 key, enum op_lock_type type, u64 now)
{
	u64 before;
	struct op_hold_slot *slot = claim(key, type, 0, &before);

	if (slot && READ_ONCE(slot->ticked_at) <= READ_ONCE(hooked_since))
		WRITE_ONCE(slot->ticked_at, now);
}

/*
 * Fills in the hold of a followed lock up to the record's time. @taken_at is when the holder was
 * seen to take it, if that is later than the slot says.
 */
static void describe_followed(const struct op_hold_slot *slot, u64 taken_at, u64 earliest,
			      struct op_lock_record *record)
{
	u64 released_at = free_since(slot);

	taken_at = max(taken_at, READ_ONCE(slot->held_since));
	record->began = max(taken_at, earliest);
	if (op_holds_are_hooked(READ_ONCE(slot->type)))
		record->began = max(record->began, READ_ONCE(hooked_since));
	if (released_at < taken_at && record->began == taken_at)
		record->free_since = released_at;
}

/* Makes the hold reach back to a tick that has met it. Returns whether there is such a tick. */
static bool reach_tick(struct op_hold_slot *slot, u64 earliest, bool is_kept,
		       struct op_lock_record *record)
{
	u64 ticked_at = READ_ONCE(slot->ticked_at);

	/* A reader that came after the tick leaves it to one that was there. */
	if (!ticked_at || ticked_at < earliest || ticked_at > record->time)
		return false;
	WRITE_ONCE(slot->ticked_at, 0);
	if (ticked_at <= READ_ONCE(hooked_since) || (is_kept && ticked_at >= record->began))
		return false;
	record->began = record->began ? min(record->began, ticked_at) : ticked_at;
	record->free_since = min(record->free_since, record->began);
	return true;
}

/* With its hooks, a mutex is seen to be taken. If it was not, it may have been free for long. */
static bool was_taken_unseen(const struct op_hold_slot *slot)
{
	return READ_ONCE(slot->type) == OP_LOCK_MUTEX && op_holds_are_hooked(OP_LOCK_MUTEX) &&
		READ_ONCE(slot->released_at) && READ_ONCE(slot->taker) != current;
}

bool op_hold_end(struct op_lock_space *space, struct op_release release,
		 struct op_lock_record *record)
{
	struct op_hold_slot *slot = op_hold_find(release.key);
	u64 now, read_at = READ_ONCE(*reader_of(release.key));
	bool is_kept = false;

	now = ktime_get_mono_fast_ns();
	*record =
		(struct op_lock_record){ .event = OP_LOCK_HOLD, .lock = release.key, .time = now };
	if (!slot)
		return false;
	if ((atomic64_read(&slot->users) & OP_MAX_FOLLOWERS) && !was_taken_unseen(slot)) {
		describe_followed(slot,
				  release.is_shared ? read_at :
						      max(read_at, READ_ONCE(slot->released_at)),
				  release.earliest, record);
		if (op_lock_is_rare(&space->holds_spent_until, now, HOLD_GAP_NS) ||
		    record->began + OP_LONG_WAIT_NS <= now)
			record->flags = OP_LOCK_WHOLE;
		is_kept = record->began < now &&
			(record->flags ||
			 op_lock_covers_point(record->free_since ?: record->began, now));
	}
	is_kept |= reach_tick(slot, max(release.earliest, read_at), is_kept, record);
	WRITE_ONCE(slot->taker, NULL);
	WRITE_ONCE(slot->releaser, current);
	WRITE_ONCE(slot->released_at, now);
	if (!release.is_shared)
		WRITE_ONCE(slot->held_since, now);
	return is_kept;
}

bool op_hold_adopt_tick(struct op_lock_record *record, bool is_kept)
{
	struct op_hold_slot *slot = op_hold_find(record->lock);
	u64 ticked_at = slot ? READ_ONCE(slot->ticked_at) : 0;

	if (ticked_at <= record->time)
		return is_kept;
	WRITE_ONCE(slot->ticked_at, 0);
	if (!is_kept)
		*record = (struct op_lock_record){ .event = OP_LOCK_HOLD,
						   .lock = record->lock,
						   .began = ticked_at };
	record->time = ticked_at;
	return true;
}

void op_hold_miss(u64 key)
{
	op_hold_begin(key, OP_LOCK_NONE, ktime_get_mono_fast_ns());
}

bool op_hold_so_far(u64 key, u64 end, struct op_lock_record *record)
{
	struct op_hold_slot *slot = op_hold_find(key);

	if (!slot)
		return false;
	*record = (struct op_lock_record){ .event = OP_LOCK_HOLD,
					   .flags = OP_LOCK_WHOLE | OP_LOCK_UNFINISHED,
					   .lock = key,
					   .time = end };
	describe_followed(slot, READ_ONCE(slot->released_at), 0, record);
	return record->began < end;
}
