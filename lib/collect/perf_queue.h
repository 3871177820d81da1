/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of several rings, put in the order of their times. A zeroed one is empty. */
#ifndef OP_COLLECT_PERF_QUEUE_H
#define OP_COLLECT_PERF_QUEUE_H

#include "lib/base/array.h"
#include "lib/collect/perf_ring.h"

struct op_perf_queue {
	OP_ARRAY(u64) words;
	OP_ARRAY(struct op_perf_queued {
		u64 time;
		size_t at;
	})
	records;
	bool no_memory;
};

typedef void op_perf_timed_handler(void *context, const struct perf_event_header *record, u64 time);

void op_perf_queue_deinit(struct op_perf_queue *queue);
void op_perf_queue_add(struct op_perf_queue *queue, const struct perf_event_header *record,
		       u64 time);
/* Hands on the records from before @limit, and keeps the rest. */
void op_perf_queue_release(struct op_perf_queue *queue, u64 limit, op_perf_timed_handler *handler,
			   void *context);

#endif
