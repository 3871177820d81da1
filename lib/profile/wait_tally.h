/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waits added up by who waits, where, and for whom. */
#ifndef OP_PROFILE_WAIT_TALLY_H
#define OP_PROFILE_WAIT_TALLY_H

#include "lib/profile/profile.h"

struct op_wait_row {
	struct {
		const char *command;
		const char *waker;
		u32 place; /* a function or, by stack, a number for the functions on the stack */
		u32 waker_place;
		u32 state;
		u32 is_idle;
	} key;
	u64 ns;
	u64 count;
	u64 longest;
	bool is_estimated;
	bool awaits_child; /* the child's own rows say why that takes so long */
	const struct op_sample_row *heaviest;
	OP_ARRAY(u32) samples; /* indexes into the selection */
};

struct op_wait_tally {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	bool by_stack; /* keep whole stacks apart, not only their innermost functions */

	OP_ARRAY(struct op_wait_row *)
	rows; /* most time first; then waits for children, then idle ones */
	u64 busy_ns; /* of the rows that are not idle */
	struct op_table table;
	struct op_table stacks;
};

#define _cleanup_wait_tally_ _cleanup_(op_wait_tally_deinit)

/* Adds up the profile's selection. Deinit must follow in any case. */
struct op_error *op_wait_tally_fill(struct op_wait_tally *tally);
void op_wait_tally_deinit(struct op_wait_tally *tally);

#endif
