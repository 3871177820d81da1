/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the time of calls went: the samples and the waits that lay in them. */
#ifndef OP_PROFILE_CALL_PARTS_H
#define OP_PROFILE_CALL_PARTS_H

#include "lib/profile/call_tally.h"

struct op_call_part {
	enum op_state state;
	u32 frame; /* where it ran or waited, or where the holder was */
	const char *waker; /* NULL unless it slept */
	const char *lock; /* NULL, or this part is a holder's share of some of the others */
	u64 ns;
	u64 observations;
	bool is_estimated;
};

/* Of the usual or the slow calls of one name. */
struct op_call_parts {
	OP_ARRAY(struct op_call_part) parts; /* most time first, and holders last */
	u64 ns; /* of those calls */
	u64 unknown_ns;
	bool is_disturbed; /* our own samples have put some of these calls here */
};

struct op_call_reasons {
	struct op_call_parts usual;
	struct op_call_parts slow;
};

/*
 * Returns an array with an item for each number of the tally's table, or NULL without memory. The
 * selection must have CPU samples and wall time.
 */
struct op_call_reasons *op_call_reasons_find(const struct op_call_tally *tally);
void op_call_reasons_free(const struct op_call_tally *tally, struct op_call_reasons *reasons);

#endif
