/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rings of perf_event_open(). */
#ifndef OP_COLLECT_PERF_RING_H
#define OP_COLLECT_PERF_RING_H

#include <linux/perf_event.h>

#include "lib/base/util.h"

/* A zeroed one is closed. */
struct op_perf_ring {
	struct perf_event_mmap_page *page;
	size_t size; /* of the data */
	int fd;
};

typedef void op_perf_record_handler(void *context, const struct perf_event_header *record);

/* Takes over @fd if it succeeds. @pages is a power of two. */
bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t pages);
void op_perf_ring_close(struct op_perf_ring *ring);
void op_perf_ring_drain(struct op_perf_ring *ring, op_perf_record_handler *handler, void *context);

#endif
