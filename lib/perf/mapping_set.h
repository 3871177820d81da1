/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mappings of a process, by address. A child shares its parent's until either changes them. */
#ifndef OP_PERF_MAPPING_SET_H
#define OP_PERF_MAPPING_SET_H

#include "lib/perf/machine.h"

/* NULL is an empty set. */
struct op_mapping_set {
	void *tree; /* for tsearch() */
	struct op_mapping *last_found; /* or NULL */
	u32 users;
};

static inline struct op_mapping_set *op_mapping_set_share(struct op_mapping_set *set)
{
	if (set)
		set->users++;
	return set;
}

void op_mapping_set_put(struct op_mapping_set *set);
/* @mapping replaces whatever it overlaps. Without memory, its addresses are unknown. */
void op_mapping_set_add(struct op_mapping_set **set, struct op_mapping mapping);
/* Returns the mapping that has @address, or NULL. It holds until the set changes. */
struct op_mapping *op_mapping_set_find(struct op_mapping_set *set, u64 address);

#endif
