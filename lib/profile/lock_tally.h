/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A selection of both sides of lock time, added up by lock. */
#ifndef OP_PROFILE_LOCK_TALLY_H
#define OP_PROFILE_LOCK_TALLY_H

#include "lib/profile/profile.h"

/* The class N has the waits from 2^N up to 2^(N+1) nanoseconds. */
#define OP_NR_LENGTH_CLASSES 64

/* The waiters or the holders of a lock that are in one function, or have one stack. */
struct op_lock_party {
	struct {
		u32 lock;
		u32 is_holder;
		u32 function; /* the first outside the locking code, or the lock's taker */
		u32 stack;
	} key;
	u64 ns;
	/* The next four are only for holders. */
	u64 inferred_ns;
	u64 observations;
	u64 estimated_ns; /* the part that ticks and points stand for */
	u64 moments; /* how many of those */
	u32 frame; /* of one of its rows */
};

struct op_lock_side {
	OP_ARRAY(struct op_lock_party *) parties; /* most time first */
	u64 ns;
};

struct op_lock_row {
	const struct op_lock *lock;
	struct op_lock_side waiters;
	struct op_lock_side holders;
	u64 spin_ns; /* the part that only CPU samples show. The figures below leave it out. */
	u64 count;
	u64 longest;
	bool has_sampled_waits;
	u64 unfinished_ns;
	/* These two are parts of the holders' time. */
	u64 unknown_ns;
	u64 free_ns;
	struct {
		u64 count;
		u64 ns;
	} spread[OP_NR_LENGTH_CLASSES];
};

struct op_lock_tally {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	bool by_stack;

	OP_ARRAY(struct op_lock_row) rows; /* most time first */
	u64 ns;
	struct op_table parties;
	struct op_table stacks;
};

#define _cleanup_lock_tally_ _cleanup_(op_lock_tally_deinit)

/* Deinit must follow in any case. */
struct op_error *op_lock_tally_fill(struct op_lock_tally *tally);
/* Returns by how much a holder's time may be off, in 19 of 20 runs. */
u64 op_lock_party_uncertainty(const struct op_lock_party *party);
void op_lock_tally_deinit(struct op_lock_tally *tally);

#endif
