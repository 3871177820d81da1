/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time of each function in two profiles. docs/comparing.md gives the method. */
#ifndef OP_PROFILE_COMPARISON_H
#define OP_PROFILE_COMPARISON_H

#include "lib/profile/profile.h"
#include "lib/profile/statistics.h"

struct op_compared {
	struct {
		const char *image; /* both NULL in the total */
		const char *name;
	} key;
	struct op_estimate sides[2];
	struct op_interval change;
	u64 samples; /* of the run being counted */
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

	const char *unit; /* "ms", or the name of an event */
	struct op_compared total;
	OP_ARRAY(struct op_compared *) rows; /* the marked ones first, then by size of change */
	u32 *rows_by_function[2]; /* numbers in the table */
	struct op_table table;
	struct op_strings strings;
};

/* Deinit must follow in any case. */
struct op_error *op_comparison_fill(struct op_comparison *comparison);
void op_comparison_deinit(struct op_comparison *comparison);
/* What a sample of @event adds to the mean of a @side. */
double op_comparison_weight(const struct op_comparison *comparison, int side, u32 event);
/* Whether the total grew by more than @percent. */
enum op_verdict op_comparison_judge(const struct op_comparison *comparison, double percent);

/* 1 if it grew, -1 if it shrank, and 0 if the change may be noise. */
static inline int op_compared_direction(const struct op_compared *row)
{
	return (row->change.low > 0) - (row->change.high < 0);
}

#endif
