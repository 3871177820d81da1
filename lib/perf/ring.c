// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/perf/record.h"
#include "lib/perf/ring.h"

/* Up to the end of the longest name. */
#define MAX_KSYMBOL_BYTES 544
/* With the ring's control page, this is what kernel.perf_event_mlock_kb allows by default. */
#define DEFAULT_RING_BYTES (512 << 10)
/* The setting is often raised to "unlimited", and a ring's memory is all allocated at once. */
#define MAX_RING_BYTES (128 << 20)
#define MAX_SHARE_OF_MEMORY 16
/* The largest record is that of a mapping with the longest path. */
#define LARGEST_RECORD (PATH_MAX + 256)

size_t op_perf_ring_pages(size_t nr_rings, size_t wanted_bytes)
{
	size_t page_size = sysconf(_SC_PAGESIZE), pages = DEFAULT_RING_BYTES / page_size;
	size_t limit = sysconf(_SC_PHYS_PAGES) / MAX_SHARE_OF_MEMORY / MAX(nr_rings, 1);
	size_t allowed;
	char kib[24];

	op_read_line("/proc/sys/kernel/perf_event_mlock_kb", kib, sizeof(kib));
	/*
	 * The kernel allows this much for each CPU. A ring's control page may exceed it, and then
	 * counts against 'ulimit -l'.
	 */
	allowed = strtoul(kib, NULL, 10) / (page_size >> 10);
	limit = MIN(MIN(limit, MAX(allowed, wanted_bytes / page_size)), MAX_RING_BYTES / page_size);
	while (2 * pages <= limit)
		pages *= 2;
	return pages;
}

bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t pages)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	char *page = mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return false;
	*ring = (struct op_perf_ring){
		.page = (void *)page, .data = page + page_size, .size = pages * page_size, .fd = fd
	};
	return true;
}

void op_perf_ring_close(struct op_perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, ring->size + sysconf(_SC_PAGESIZE));
	close(ring->fd);
	ring->page = NULL;
}

/* A record may wrap, but no word of it does. */
static const struct perf_event_header *header_at(const struct op_perf_ring *ring, u64 position)
{
	return (const void *)(ring->data + (position & (ring->size - 1)));
}

static u64 word_at(const struct op_perf_ring *ring, u64 position)
{
	return *(const u64 *)(ring->data + (position & (ring->size - 1)));
}

static void find_change(struct op_perf_ring *ring)
{
	u64 at = ring->tail;

	while (at < ring->head && header_at(ring, at)->type == PERF_RECORD_SAMPLE)
		at += header_at(ring, at)->size;
	ring->change = at;
}

/* Steps over the next record, and returns it in one piece. */
static inline const struct perf_event_header *take_record(struct op_perf_ring *ring, void *spare)
{
	const struct perf_event_header *record = header_at(ring, ring->tail);
	size_t room = ring->data + ring->size - (const char *)record;

	ring->tail += record->size;
	if (record->size <= room)
		return record;
	memcpy(mempcpy(spare, record, room), ring->data, record->size - room);
	return spare;
}

/* The records of all our rings have their task before their time. */
static u64 time_of_change(const struct op_perf_ring *ring, size_t time_from_end)
{
	const struct perf_event_header *record = header_at(ring, ring->change);
	u64 copy[MAX_KSYMBOL_BYTES / sizeof(u64)];
	size_t size = MIN(record->size, sizeof(copy));

	if (record->type != PERF_RECORD_KSYMBOL)
		return word_at(ring, ring->change + record->size - time_from_end);
	for (size_t i = 0; i < size / sizeof(u64); i++)
		copy[i] = word_at(ring, ring->change + i * sizeof(u64));
	return word_at(
		ring,
		ring->change +
			op_perf_ksymbol_time_offset(
				(struct op_cursor){ .at = (u8 *)copy, .end = (u8 *)copy + size },
				PERF_SAMPLE_TID));
}

/*
 * Returns the ring that has the earliest change from before *@time, and sets *@time to the time of
 * that change. Returns NULL if there is none.
 */
static struct op_perf_ring *first_to_change(op_perf_rings *rings, size_t time_from_end, u64 *time)
{
	struct op_perf_ring *first = NULL;

	op_array_for_each(ring, rings) {
		u64 its_time;

		if (ring->change >= ring->head)
			continue;
		its_time = time_of_change(ring, time_from_end);
		if (its_time < *time) {
			*time = its_time;
			first = ring;
		}
	}
	return first;
}

/*
 * Gives the room of the records that have been read back to the kernel. First it notes whether the
 * ring is full, as the kernel may have been losing records until now.
 */
static void release(struct op_perf_ring *ring)
{
	/*
	 * Pairs with the kernel's store of data_head, like (A) below. No record is read on the
	 * strength of this value: it only measures how full the ring is.
	 */
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

	if (head - ring->page->data_tail + LARGEST_RECORD > ring->size)
		ring->full_at = head;
	/*
	 * (B) Pairs with the kernel's load of data_tail in perf_output_begin(). Our reads of the
	 * records end before the kernel can see their room as free and overwrite them.
	 */
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

bool op_perf_ring_may_hide_loss(const struct op_perf_ring *ring)
{
	return ring->full_at && ring->full_at == ring->head;
}

void op_perf_rings_read(op_perf_rings *rings, u64 limit, const struct op_perf_handlers *handlers,
			void *context)
{
	u64 spare[(UINT16_MAX + 1) / sizeof(u64)];
	struct op_perf_ring *first;

	op_array_for_each(ring, rings) {
		/*
		 * (A) Pairs with the write barrier before the kernel's store of data_head, in
		 * perf_output_put_handle(). Every record before this head is whole when we read it.
		 */
		ring->head =
			ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;
		find_change(ring);
	}
	do {
		u64 time = limit;

		first = first_to_change(rings, handlers->change_time, &time);
		op_array_for_each(ring, rings) {
			u64 until = ring == first ? UINT64_MAX : time;

			while (ring->tail < ring->change &&
			       word_at(ring, ring->tail + handlers->sample_time) < until)
				handlers->sample(context, take_record(ring, spare), ring->id);
		}
		if (first) {
			handlers->change(context, take_record(first, spare), time);
			find_change(first);
		}
	} while (first);
	op_array_for_each(ring, rings) {
		if (ring->page)
			release(ring);
	}
}
