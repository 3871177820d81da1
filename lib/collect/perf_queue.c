// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/perf_queue.h"

void op_perf_queue_deinit(struct op_perf_queue *queue)
{
	free(queue->words.items);
	free(queue->records.items);
}

void op_perf_queue_add(struct op_perf_queue *queue, const struct perf_event_header *record,
		       u64 time)
{
	struct op_perf_queued queued = { time, queue->words.count };
	u64 *copy = op_array_extend(&queue->words, (record->size + sizeof(u64) - 1) / sizeof(u64));

	if (copy)
		memcpy(copy, record, record->size);
	queue->no_memory |= !copy || !op_array_push(&queue->records, queued);
}

static int by_time(const void *left, const void *right, void *context _unused_)
{
	const struct op_perf_queued *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->at, b->at);
}

void op_perf_queue_release(struct op_perf_queue *queue, u64 limit, op_perf_timed_handler *handler,
			   void *context)
{
	struct op_perf_queue rest = { .no_memory = queue->no_memory };

	op_array_sort(&queue->records, by_time, NULL);
	op_array_for_each(queued, &queue->records) {
		const struct perf_event_header *record =
			(const void *)(queue->words.items + queued->at);

		if (queued->time < limit)
			handler(context, record, queued->time);
		else
			op_perf_queue_add(&rest, record, queued->time);
	}
	op_perf_queue_deinit(queue);
	*queue = rest;
}
