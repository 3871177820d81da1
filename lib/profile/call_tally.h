/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls added up by their names, with the spread of their lengths. */
#ifndef OP_PROFILE_CALL_TALLY_H
#define OP_PROFILE_CALL_TALLY_H

#include <oprofile/spans.h>

#include "lib/profile/profile.h"

#define OP_NR_CALL_CLASSES (64 * OP_CLASSES_IN_OCTAVE)

struct op_call_sum {
	u64 count;
	u64 ns;
	u64 longest;
};

struct op_call_row {
	struct {
		const char *name;
		const char *kind;
	} key;
	struct op_call_sum all; /* that have returned */
	struct op_call_sum classes[OP_NR_CALL_CLASSES]; /* by op_length_class() */
	u64 unfinished;
	u64 missed;
	/* The slow calls are those from this class on. There may be none. */
	u32 first_slow;
	struct op_call_sum slow;
	OP_ARRAY(const struct op_span *) spans; /* in no order */
};

struct op_call_tally {
	struct op_profile *profile; /* set this, and zero the rest */
	const struct op_run *only_run; /* may be set too */
	OP_ARRAY(struct op_call_row *) rows; /* most time first */
	u64 ns;
	struct op_table table;
	u32 *of_row; /* for each of the session's rows, its number in @table plus one; or 0 */
};

#define _cleanup_call_tally_ _cleanup_(op_call_tally_deinit)

/* Whether the counts of calls can follow all filters of the query. */
bool op_calls_can_be_counted(const struct op_query *query);
/* Adds up the profile's selection of calls. Deinit must follow in any case. */
struct op_error *op_call_tally_fill(struct op_call_tally *tally);
void op_call_tally_deinit(struct op_call_tally *tally);

/* Returns the length of the call at @rank, counted from 1, to within 3.2%; 0 if there are none. */
u64 op_call_at_rank(const struct op_call_row *row, u64 rank);
u64 op_call_quantile(const struct op_call_row *row, double share);
/*
 * Moves to the front of ->spans, longest first, those that are sure to be the slowest calls or that
 * never ended. Returns how many they are.
 */
size_t op_call_find_slowest(const struct op_profile *profile, struct op_call_row *row);

/* Returns the row that counts @span, or NULL if it is not selected. */
static inline struct op_call_row *op_call_row_of(const struct op_call_tally *tally,
						 const struct op_span *span)
{
	return tally->of_row[span->row] ? op_table_at(&tally->table, tally->of_row[span->row] - 1) :
					  NULL;
}

#endif
