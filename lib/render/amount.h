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
/* Writes a size with three digits, such as "195 MiB". */
const char *op_bytes_text(char text[OP_AMOUNT_SIZE], u64 bytes);
/* Writes a time, a size or a number, as the profile's selection is of. */
const char *op_amount_text(char text[OP_AMOUNT_SIZE], const struct op_profile *profile, u64 weight);

/* The title of a column of such amounts. */
static inline const char *op_amount_title(const struct op_profile *profile)
{
	if (profile->query->of_memory)
		return profile->query->by_allocated ? "allocated" : "live";
	return op_query_is_of_time(profile->query) ? "time" :
		profile->overview.has_periods	   ? "events" :
						     "samples";
}

#endif
