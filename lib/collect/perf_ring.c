// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>

#include "lib/collect/perf_ring.h"

bool op_perf_ring_map(struct op_perf_ring *ring, int fd, size_t pages)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	void *page = mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page != MAP_FAILED)
		*ring = (struct op_perf_ring){ page, pages * page_size, fd };
	return page != MAP_FAILED;
}

void op_perf_ring_close(struct op_perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, ring->size + sysconf(_SC_PAGESIZE));
	close(ring->fd);
	ring->page = NULL;
}

void op_perf_ring_drain(struct op_perf_ring *ring, op_perf_record_handler *handler, void *context)
{
	u64 whole[(UINT16_MAX + 1) / sizeof(u64)], head, tail;
	const char *data;

	if (!ring->page)
		return;
	data = (const char *)ring->page + ring->page->data_offset;
	head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	for (tail = ring->page->data_tail; tail < head;) {
		size_t at = tail % ring->size, room = ring->size - at;
		const struct perf_event_header *record = (const void *)(data + at);

		tail += MAX(record->size, sizeof(*record));
		if (record->size > room) {
			memcpy(mempcpy(whole, record, room), data, record->size - room);
			record = (const void *)whole;
		}
		handler(context, record);
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}
