/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who has held a lock, and from when to when.
 *
 * A release says who held the lock, but not since when. So a lock is followed while it has certain
 * waiters, its followers. Its slot then has the time of its last release or acquisition, and the
 * next one to release it has held it since then. Readers overlap, so each has a time of its own. A
 * tick that finds a waiter, and the lock held, proves a hold from its own time on.
 *
 * A @key is from op_lock_key(). Context of all: NMI, or any other without preemption, unless one
 * says otherwise.
 */
#ifndef OP_LOCK_HOLDS_H
#define OP_LOCK_HOLDS_H

#include <linux/hash.h>

#include "kmod/locks/lock_record.h"

#define OP_HOLD_SLOT_BITS 11
#define OP_FOLLOWER_BITS 16
#define OP_MAX_FOLLOWERS ((1ULL << OP_FOLLOWER_BITS) - 1)

/* The lock's holders write the times, so the lock itself mostly guards them. */
struct op_hold_slot {
	atomic64_t users; /* the low bits of the lock's key, above the number of its followers */
	u64 held_since; /* readers do not move this */
	u64 released_at;
	u64 ticked_at; /* the first tick since the last release that found it held, or 0 */
	struct task_struct *taker; /* these two are the last ones seen, and only for comparing */
	struct task_struct *releaser;
	u8 type;
} ____cacheline_aligned;

/* What is known of a release where it is seen. */
struct op_release {
	u64 key;
	u64 earliest; /* releases before this time may have been missed */
	bool is_shared; /* others may go on holding the lock */
};

/* These are static, as a hook may read them for a while after the session. */
extern struct op_hold_slot op_hold_slots[1 << OP_HOLD_SLOT_BITS];

/* Forgets all locks. Context: process, while no probe is active. */
void op_holds_clear(void);
/*
 * Says that from @now on, op_hold_end() is called for each release of the locks whose types have
 * their bits in @types. Context: process.
 */
void op_holds_set_hooked(unsigned int types, u64 now);
bool op_holds_are_hooked(enum op_lock_type type);

/* Adds a follower. Returns false if there is no room, and the next is then not called. */
bool op_hold_follow(u64 key, enum op_lock_type type, u64 now);
/* Takes a follower away. Returns since when nobody had kept it out, or 0. */
u64 op_hold_unfollow(u64 key);
/* Tells that the caller takes the lock @now, unless nobody follows it. */
void op_hold_begin(u64 key, enum op_lock_type type, u64 now);
/* Tells that a tick has found a waiter, and the lock held. */
void op_hold_tick(u64 key, enum op_lock_type type, u64 now);
/*
 * Tells that the caller releases a lock. Returns whether @record is now filled in, and is to be
 * written with the caller's stack.
 */
bool op_hold_end(struct op_lock_space *space, struct op_release release,
		 struct op_lock_record *record);
/*
 * A tick between op_hold_end() and the true release has met the same hold. This extends @record to
 * such a tick, and returns whether it is to be written now.
 */
bool op_hold_adopt_tick(struct op_lock_record *record, bool is_kept);
/* Tells that the lock changes hands, and that nothing more can be said, as after the stop. */
void op_hold_miss(u64 key);
/* Like op_hold_end(), for a hold that lasts beyond @end. It changes nothing. */
bool op_hold_so_far(u64 key, u64 end, struct op_lock_record *record);

static __always_inline struct op_hold_slot *op_hold_slot_of(u64 key)
{
	return &op_hold_slots[hash_64(key, OP_HOLD_SLOT_BITS)];
}

/* Returns the slot of a lock, or NULL unless its next release matters. Context: any. */
static __always_inline struct op_hold_slot *op_hold_find(u64 key)
{
	struct op_hold_slot *slot = op_hold_slot_of(key);
	u64 followers = atomic64_read(&slot->users) - (key << OP_FOLLOWER_BITS);

	if (likely(followers > OP_MAX_FOLLOWERS))
		return NULL;
	return followers || READ_ONCE(slot->ticked_at) ? slot : NULL;
}

#endif
