// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>

#include "lib/collect/perf_ring.h"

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
static const struct perf_event_header *take_record(struct op_perf_ring *ring, void *spare)
{
	const struct perf_event_header *record = header_at(ring, ring->tail);
	size_t room = ring->data + ring->size - (const char *)record;

	ring->tail += record->size;
	if (record->size <= room)
		return record;
	memcpy(mempcpy(spare, record, room), ring->data, record->size - room);
	return spare;
}

/* The ring with the earliest change from before *@time, which then is that change's. Or NULL. */
static struct op_perf_ring *first_to_change(op_perf_rings *rings, size_t time_from_end, u64 *time)
{
	struct op_perf_ring *first = NULL;

	op_array_for_each(ring, rings) {
		u64 its_time;

		if (ring->change >= ring->head)
			continue;
		its_time = word_at(
			ring, ring->change + header_at(ring, ring->change)->size - time_from_end);
		if (its_time < *time) {
			*time = its_time;
			first = ring;
		}
	}
	return first;
}

void op_perf_rings_read(op_perf_rings *rings, u64 limit, const struct op_perf_reader *reader,
			void *context)
{
	u64 spare[(UINT16_MAX + 1) / sizeof(u64)];
	struct op_perf_ring *first;

	op_array_for_each(ring, rings) {
		ring->head =
			ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;
		find_change(ring);
	}
	do {
		u64 time = limit;

		first = first_to_change(rings, reader->change_time, &time);
		op_array_for_each(ring, rings) {
			u64 until = ring == first ? UINT64_MAX : time;

			while (ring->tail < ring->change &&
			       word_at(ring, ring->tail + reader->sample_time) < until)
				reader->sample(context, take_record(ring, spare));
		}
		if (first) {
			reader->change(context, take_record(first, spare), time);
			find_change(first);
		}
	} while (first);
	op_array_for_each(ring, rings) {
		if (ring->page)
			__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	}
}
