/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When samples were taken. Times count from the start of sampling, and runs follow each other. */
#ifndef OP_PROFILE_TIMELINE_H
#define OP_PROFILE_TIMELINE_H

#include "lib/profile/profile.h"

/* A sample, whose @start and @end are equal, or a wait or a part of one. */
struct op_occurrence {
	s64 start;
	s64 end;
	double weight;
	u32 cpu; /* or OP_NONE */
	u32 time; /* its index among the session's, or OP_NONE for the rest of a total */
};

typedef OP_ARRAY(struct op_occurrence) op_occurrences;

/* Makes profile->timeline. Fails if the query needs times and the session has none. */
struct op_error *op_timeline_build(struct op_profile *profile);
/* Cuts the selection down to the query's slice and calls, and splits its rows at the query's
 * intervals. */
struct op_error *op_timeline_select(struct op_profile *profile);
/*
 * Replaces @ret with the occurrences of a selected row, whose weights add up to that of the row.
 * Returns false without memory.
 */
bool op_timeline_occurrences(const struct op_profile *profile, const struct op_sample_row *row,
			     op_occurrences *ret);
/* The same for a row that has not been cut down to the query's slice. It lists only that part. */
bool op_timeline_part_in_slice(const struct op_profile *profile, const struct op_sample_row *row,
			       op_occurrences *ret);
/*
 * Gives the time in which the thread of @row was seen. If it never was, this gives the whole run
 * and returns false.
 */
bool op_timeline_life(const struct op_profile *profile, const struct op_sample_row *row,
		      struct op_slice *ret);
/* Returns the part of the session's time that the query asks for. */
struct op_slice op_timeline_slice(const struct op_profile *profile);
/* This one also works for a profile without times. */
s64 op_marker_time(const struct op_profile *profile, const struct op_marker_row *marker);

#endif
