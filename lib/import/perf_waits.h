/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The waits that a perf.data tells of: for the scheduler, and for locks. */
#ifndef OP_IMPORT_PERF_WAITS_H
#define OP_IMPORT_PERF_WAITS_H

#include "lib/import/perf_locks.h"
#include "lib/import/perf_records.h"

/* Set the first two, and zero the rest. */
struct op_perf_waits {
	struct op_perf_records *records;
	struct op_perf_translator *translator;
	unsigned int roles; /* the bits of those that are followed */
	/* Where the tracepoints have these fields. */
	u32 leaving, state, coming, woken;
	/* Tracepoints have the IDs of the first PID namespace, and samples those of perf's. */
	struct op_table inner_ids;
	bool is_in_namespace;
	struct op_perf_locks locks;
	u64 plain[(UINT16_MAX + 1) / sizeof(u64)];
};

/* The recording's own events have the counters from OP_MAX_COUNTERS on, so a file's go round them.
 */
static inline u32 op_counter_of_event(u32 index)
{
	return index < OP_MAX_COUNTERS ? index : index + OP_MAX_RECORDED_EVENTS - OP_MAX_COUNTERS;
}

/* Hands all records to the translator, and follows the waits. Returns false without memory. */
bool op_perf_waits_replay(struct op_perf_waits *waits);

#endif
