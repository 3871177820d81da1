/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The time spent waiting for locks, as samples whose weights are nanoseconds. A selection can have
 * that time twice: in the stacks of the waiters, and in those of the holders.
 */
#ifndef OP_PROFILE_LOCK_TIME_H
#define OP_PROFILE_LOCK_TIME_H

#include "lib/profile/profile.h"

/* A waiter's row has these beside its context and OP_WAIT_UNFINISHED. A holder's has OP_HOLDER_*.
 */
#define OP_LOCK_ROW_SHORT 0x10000 /* short waits that were sampled */
#define OP_LOCK_ROW_SPIN 0x20000 /* ticks in waits whose number and length are not known */

/* An estimate that rests on fewer observations than this names nobody. */
#define OP_MIN_OBSERVATIONS 5

/* Makes profile->locks. Fails if the query asks for locks and the session has none. */
struct op_error *op_locks_classify(struct op_profile *profile);
/* Whether @sample is a stored row about a lock that the query asks for. */
bool op_lock_is_asked_for(const struct op_profile *profile, const struct op_sample_row *sample);
/*
 * Adds the sides of the stored @rows that the query asks for to the selection. Returns false
 * without memory.
 */
bool op_lock_time_select(struct op_profile *profile, const op_sample_rows *rows);

/* Returns the lock that a row is about, or NULL. */
static inline const struct op_lock *op_sample_lock(const struct op_profile *profile,
						   const struct op_sample_row *sample)
{
	u32 object = sample->detail == OP_NONE ?
		OP_NONE :
		profile->session.details.items[sample->detail].object;

	return object == OP_NONE ||
			!op_event_is_of_locks(&profile->session.events.items[sample->event]) ?
		NULL :
		op_table_at(&profile->locks.all, profile->locks.of_object[object]);
}

static inline bool op_sample_is_of_holder(const struct op_profile *profile,
					  const struct op_sample_row *sample)
{
	return profile->session.events.items[sample->event].sees & OP_SEES_HOLDERS;
}

#endif
