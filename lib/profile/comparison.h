/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The time of each function, or of other rows, in two profiles. docs/comparing.md gives the method.
 */
#ifndef OP_PROFILE_COMPARISON_H
#define OP_PROFILE_COMPARISON_H

#include "lib/profile/statistics.h"
#include "lib/profile/tally.h"

struct op_compared {
	const char *key[OP_NR_PUBLIC_AXES]; /* its text on each axis, or NULL; the total has none */
	struct op_estimate sides[2];
	struct op_interval change;
	u64 samples; /* these two are of the run being counted */
	u64 weight;
};

enum op_verdict {
	OP_WITHIN_LIMIT,
	OP_ABOVE_LIMIT,
	OP_CANNOT_TELL
};

struct op_comparison {
	/* Set these, and zero the rest. */
	struct op_profile *profiles; /* before and after */
	double operations[2]; /* in one run; 0 to compare whole runs */
	unsigned int axes; /* with OP_BY_IMAGE wherever OP_BY_SYMBOL is */

	const char *unit; /* "ms", or the name of an event */
	struct op_compared total;
	OP_ARRAY(struct op_compared *) rows; /* the marked ones first, then by size of change */
	u32 event_classes[2]; /* those that are compared */
	u32 *rows_by_function[2]; /* numbers in the table */
	u32 *rows_by_sample[2];
	struct op_table table;
	struct op_strings strings;
};

/*
 * Matches the functions of both profiles, and estimates each change. Deinit must follow in any
 * case.
 */
struct op_error *op_comparison_fill(struct op_comparison *comparison);
void op_comparison_deinit(struct op_comparison *comparison);
/* What a weight of 1 of @event adds to the mean of a @side. */
double op_comparison_scale(const struct op_comparison *comparison, int side, u32 event);
/*
 * Says whether the total grew by more than @percent. It cannot tell if the interval spans that
 * limit, or if a session is incomplete or has missed too many samples.
 */
enum op_verdict op_comparison_judge(const struct op_comparison *comparison, double percent);

/* 1 if it grew, -1 if it shrank, and 0 if the change may be noise. */
static inline int op_compared_direction(const struct op_compared *row)
{
	return (row->change.low > 0) - (row->change.high < 0);
}

#endif
