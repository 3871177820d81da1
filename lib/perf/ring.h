/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rings of perf_event_open(). */
#ifndef OP_PERF_RING_H
#define OP_PERF_RING_H

#include <linux/perf_event.h>

#include "lib/base/array.h"

/* A zeroed one is closed. */
struct op_perf_ring {
	struct perf_event_mmap_page *page;
	const char *data;
	size_t size; /* of the data */
	int fd;
	u64 id; /* of the event that its samples are of, if they do not say */
	/*
	 * Positions in the ring, which only grow: the end of the records as of the last read, the
	 * next record, and the next "change", which is any record that is no sample.
	 */
	u64 head;
	u64 tail;
	u64 change;
	u64 full_at; /* the kernel's head when the ring was last seen without room, or 0 */
};

typedef OP_ARRAY(struct op_perf_ring) op_perf_rings;

struct op_perf_handlers {
	size_t sample_time; /* the offset of a sample's time */
	size_t change_time; /* the offset of a change's time, back from its end */
	/* A record is valid only during the call. */
	void (*sample)(void *context, const struct perf_event_header *record, u64 ring_id);
	void (*change)(void *context, const struct perf_event_header *record, u64 time);
};

/*
 * The most pages worth asking for each of @nr_rings: what kernel.perf_event_mlock_kb allows or, if
 * that is more, @wanted_bytes. Root may get those, and so may a user with room under 'ulimit -l'.
 */
size_t op_perf_ring_pages(size_t nr_rings, size_t wanted_bytes);
/*
 * Maps a ring of @pages, a power of two. Takes over @fd if it succeeds. Otherwise it returns false
 * and sets errno.
 */
bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t pages);
/* Unmaps the ring and closes its descriptor. Does nothing if it is closed. */
void op_perf_ring_close(struct op_perf_ring *ring);
/*
 * Hands the records from before the time @limit to @handlers, and frees their room. The changes of
 * all rings come in the order of their times, and each sample comes between the two changes that
 * surround it. The kernel writes a change before any sample can depend on it, so any time that has
 * passed is a safe limit.
 */
void op_perf_rings_read(op_perf_rings *rings, u64 limit, const struct op_perf_handlers *handlers,
			void *context);
/*
 * Call this after a read. Returns whether the ring was full, and has had no record since. The
 * kernel reports a loss only along with the next record that fits.
 */
bool op_perf_ring_may_hide_loss(const struct op_perf_ring *ring);

#endif
