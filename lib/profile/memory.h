/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's memory, as samples whose weights are bytes. docs/memory.md gives the method. */
#ifndef OP_PROFILE_MEMORY_H
#define OP_PROFILE_MEMORY_H

#include "lib/profile/profile.h"

/* Reports never add up the kinds of different groups. */
enum op_memory_group {
	OP_GROUP_KERNEL_MEMORY, /* all the kinds that the kernel cannot take back */
	OP_GROUP_RECLAIMABLE,
	OP_GROUP_PAGE_CACHE,
	OP_GROUP_USER_MEMORY,
	OP_GROUP_UNKNOWN_MEMORY,
	OP_NR_MEMORY_GROUPS
};

#define OP_ALL_MEMORY_GROUPS ((1U << OP_NR_MEMORY_GROUPS) - 1)

extern const char *const op_memory_group_names[OP_NR_MEMORY_GROUPS];

/* A sum of samples. A zeroed one is empty. */
struct op_bytes_estimate {
	u64 bytes;
	u64 count; /* of allocations */
	u64 sampled; /* the part of @bytes that is estimated */
};

struct op_bytes_range {
	u64 low;
	u64 high;
};

/* Makes profile->memory. Fails if the query asks for memory that the session does not have. */
struct op_error *op_memory_classify(struct op_profile *profile);
/* Whether @sample is a stored row of a measure, a group and a cache that the query asks for. */
bool op_memory_is_asked_for(const struct op_profile *profile, const struct op_sample_row *sample);

/* Returns the bit of OP_SEES_MEMORY that a row is of, or 0. */
static inline unsigned int op_sample_measure(const struct op_profile *profile,
					     const struct op_sample_row *sample)
{
	return profile->session.events.items[sample->event].sees & OP_SEES_MEMORY;
}

/* These two are for rows of memory. One whose record was lost counts as plain pages. */
enum op_memory_kind op_sample_memory_kind(const struct op_profile *profile,
					  const struct op_sample_row *sample);
enum op_memory_group op_sample_memory_group(const struct op_profile *profile,
					    const struct op_sample_row *sample);
/* Returns how many observations any row rests on. For memory, that is not its count. */
u64 op_sample_observations(const struct op_profile *profile, const struct op_sample_row *sample);

void op_bytes_estimate_add(struct op_bytes_estimate *estimate, const struct op_sample_row *sample);
/*
 * Returns where the true bytes lie, with 95% confidence. A stack of large allocations may make
 * small ones too, which no sample has met.
 */
struct op_bytes_range op_bytes_estimate_range(const struct op_profile *profile,
					      const struct op_bytes_estimate *estimate);

#endif
