/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where samples without a stack were last counted, so that a source can count the next one at the
 * same address without resolving it. A "space" is the source's own number for what an address
 * lies in; the pair must mean the same code for as long as the collector lives.
 */
#ifndef OP_COLLECT_REPEATS_H
#define OP_COLLECT_REPEATS_H

#include "lib/collect/collector_tables.h"

static inline struct op_repeat *op_repeat_slot(struct op_collector *collector, u64 address)
{
	/* The step keeps the groups that run the same code from evicting each other. */
	return &collector->repeats[(address + collector->group * 1021ULL) % OP_NR_REPEATS];
}

/* After op_collector_add() of a sample with one frame that is not cut. */
static inline void op_repeat_remember(struct op_collector *collector, u64 space, u64 address)
{
	*op_repeat_slot(collector, address) = (struct op_repeat){
		.space = space,
		.address = address,
		.group = collector->group,
		.count = collector->last_count + 1,
	};
}

/* For such a sample that is like the last. Returns false, and counts nothing, if it is not known.
 */
static inline bool op_repeat_count(struct op_collector *collector, u64 space, u64 address)
{
	const struct op_repeat *repeat = op_repeat_slot(collector, address);
	struct op_stack_count *counts = collector->counts.entries;

	if (repeat->address != address || repeat->space != space ||
	    repeat->group != collector->group || !repeat->count)
		return false;
	counts[repeat->count - 1].samples++;
	return true;
}

#endif
