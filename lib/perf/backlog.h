/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Records that cannot be translated yet, as a sample waits for an unwind table. All that follow it
 * wait too, so that each sample still meets the mappings of its own label. A zeroed one is empty.
 */
#ifndef OP_PERF_BACKLOG_H
#define OP_PERF_BACKLOG_H

#include "lib/perf/record.h"

struct op_perf_backlog {
	OP_ARRAY(u64) words; /* for each record, a label of the caller's and then the record */
	size_t first;
};

/*
 * Appends a copy of @record. If that is a sample that ends with @stack, the unused part of the
 * stack's room is left out. Returns false without memory.
 */
bool op_perf_backlog_push(struct op_perf_backlog *backlog, const struct perf_event_header *record,
			  u64 label, const struct op_perf_user_stack *stack);
/* Returns the oldest record and gives its label, or returns NULL. */
const struct perf_event_header *op_perf_backlog_first(const struct op_perf_backlog *backlog,
						      u64 *label);
void op_perf_backlog_drop_first(struct op_perf_backlog *backlog);

static inline size_t op_perf_backlog_bytes(const struct op_perf_backlog *backlog)
{
	return backlog->words.count * sizeof(u64);
}

#endif
