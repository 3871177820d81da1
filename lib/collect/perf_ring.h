/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rings of perf_event_open(). */
#ifndef OP_COLLECT_PERF_RING_H
#define OP_COLLECT_PERF_RING_H

#include <linux/perf_event.h>

#include "lib/base/array.h"

/* A zeroed one is closed. */
struct op_perf_ring {
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size; /* of the data */
	int fd;
	/* While it is being read: the end, the next record, and the next that is no sample. */
	u64 head;
	u64 tail;
	u64 change;
};

typedef OP_ARRAY(struct op_perf_ring) op_perf_rings;

struct op_perf_reader {
	size_t sample_time; /* the offset of a sample's time */
	size_t change_time; /* that of any other record's, from its end */
	void (*sample)(void *context, const struct perf_event_header *record);
	void (*change)(void *context, const struct perf_event_header *record, u64 time);
};

/* Takes over @fd if it succeeds. @pages is a power of two. */
bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t pages);
void op_perf_ring_close(struct op_perf_ring *ring);
/*
 * Hands on the records from before @limit. Changes come in the order of their times, and each
 * sample between the two that surround it. A change is in its ring before anything can depend on
 * it, so any time that has passed is a safe limit.
 */
void op_perf_rings_read(op_perf_rings *rings, u64 limit, const struct op_perf_reader *reader,
			void *context);

#endif
