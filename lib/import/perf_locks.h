/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The waiters of 'perf lock record'. It says nothing of holders. */
#ifndef OP_IMPORT_PERF_LOCKS_H
#define OP_IMPORT_PERF_LOCKS_H

#include "lib/import/perf_header.h"
#include "lib/perf/translator.h"

/* A zeroed one can be ended. */
struct op_perf_locks {
	struct op_perf_translator *translator;
	u32 lock_at_begin, flags, lock_at_end; /* where the tracepoints have these */
	struct op_table waits;
	struct op_table places;
	struct op_table names;
};

/* Returns false if the header does not describe the tracepoints. */
bool op_perf_locks_init(struct op_perf_locks *locks, struct op_perf_translator *translator,
			const struct op_perf_header *header);
void op_perf_locks_deinit(struct op_perf_locks *locks);
/* These two must come in the order of their times. The translator notes a lack of memory. */
void op_perf_locks_begin(struct op_perf_locks *locks, const struct op_perf_sample *raw,
			 const struct op_sighting *seen);
void op_perf_locks_end(struct op_perf_locks *locks, const struct op_perf_sample *raw,
		       const struct op_sighting *seen);

#endif
