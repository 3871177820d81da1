/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Divides each wait for a lock among those who held the lock meanwhile. Waiter and holders are on
 * different CPUs, whose records come in no order, so the records stay here until their time has
 * surely been read.
 */
#ifndef OP_DRIVER_LOCK_JOIN_H
#define OP_DRIVER_LOCK_JOIN_H

#include <oprofile/locks.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

struct op_lock_item {
	struct op_lock_record record;
	const char *name; /* of the lock; the join does not look at it */
	bool starts_at_pc; /* its first frame is no return address */
	struct op_sample_record *sample; /* NULL only for a wait */
	/* For a hold, the join keeps here in which slots writers and readers have met it, plus one.
	 */
	struct op_lock_sightings {
		u64 first;
		u64 last;
	} seen[2];
};

/* One wait or, if @end is NULL, one tick in a wait whose ends are not known. */
struct op_joined_wait {
	const struct op_lock_item *waiter; /* it has the stack */
	const struct op_lock_record *end;
	u64 ns; /* its length or, if it stands for others too, their time as well */
};

/* A part of the time of a wait. */
struct op_lock_share {
	const struct op_lock_item *holder; /* or NULL */
	bool was_free; /* otherwise, without a holder, nothing is known */
	bool is_estimated; /* it rests on a tick or a point, and not on a hold's own times */
	bool is_repeated; /* another waiter's share rests on the same observation */
	u64 ns;
};

typedef OP_ARRAY(struct op_lock_item) op_lock_items;

struct op_lock_join {
	/* Set these, and zero the rest. The shares add up to the wait. An error ends the settling.
	 */
	struct op_error *(*take)(void *context, const struct op_joined_wait *wait,
				 const struct op_lock_share *shares, size_t count);
	void *context;

	op_lock_items waits; /* and their waiters */
	op_lock_items holds;
};

void op_lock_join_deinit(struct op_lock_join *join);
/* Takes over the item's sample, which is from malloc(). Returns false without memory. */
bool op_lock_join_add(struct op_lock_join *join, struct op_lock_item item);
/*
 * Hands on the waits that have ended before @horizon. All records up to that time must have been
 * added.
 */
struct op_error *op_lock_join_settle(struct op_lock_join *join, u64 horizon);

#endif
