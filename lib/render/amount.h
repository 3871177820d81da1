/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums of weights, as people read them. The functions return @text. */
#ifndef OP_RENDER_AMOUNT_H
#define OP_RENDER_AMOUNT_H

#include "lib/profile/profile.h"

#define OP_AMOUNT_SIZE 24

/* Writes a length of time with its unit, such as "50.2 ms". */
const char *op_duration_text(char text[OP_AMOUNT_SIZE], u64 ns);
/* The same with three digits, also for the shortest, such as "1.52 us". */
const char *op_latency_text(char text[OP_AMOUNT_SIZE], u64 ns);
/* Writes a time if the profile's selection is of wall time, and else a number. */
const char *op_amount_text(char text[OP_AMOUNT_SIZE], const struct op_profile *profile, u64 weight);

/* The title of a column of such amounts. */
static inline const char *op_amount_title(const struct op_profile *profile)
{
	return op_query_is_of_time(profile->query) ? "time" :
		profile->overview.has_periods	   ? "events" :
						     "samples";
}

#endif
