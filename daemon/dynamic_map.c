// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/epoll.h>

#include "daemon/dynamic_map.h"
#include "daemon/kallsyms.h"
#include "lib/base/cpus.h"
#include "lib/base/text.h"

#include "lib/events/open.h"
#include "lib/symbols/kallsyms_file.h"

#define RING_PAGES 8
/* Longer than a sample waits for the next flush. */
#define MEMORY (60 * NSEC_PER_SEC)

static void watch(struct op_dynamic_map *map)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.ksymbol = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct op_cpus online = {};

	op_cpus_read(&online, "online");
	for (int cpu = 0; cpu < OP_MAX_CPUS; cpu++) {
		_cleanup_close_ int fd =
			op_cpus_has(&online, cpu) ? op_perf_open(&attr, -1, cpu) : -1;
		struct op_perf_ring *ring = fd >= 0 ? op_array_add(&map->rings) : NULL;

		if (ring && op_perf_ring_map(ring, fd, RING_PAGES))
			epoll_ctl(map->epoll, EPOLL_CTL_ADD, op_take_fd(&fd),
				  &(struct epoll_event){ .events = EPOLLIN });
	}
	map->watching = true;
	map->updated = op_now();
	map->code.watched_since = map->updated;
}

void op_dynamic_map_init(struct op_dynamic_map *map, int buffer, struct op_images *images,
			 bool lazy)
{
	*map = (struct op_dynamic_map){ .code.images = images,
					.buffer = buffer,
					.epoll = epoll_create1(EPOLL_CLOEXEC) };
	if (!lazy)
		watch(map);
}

void op_dynamic_map_deinit(struct op_dynamic_map *map)
{
	op_array_for_each(ring, &map->rings)
		op_perf_ring_close(ring);
	free(map->rings.items);
	op_dynamic_code_deinit(&map->code);
	if (map->code.images)
		op_close_at(&map->epoll);
}

static void apply(void *context, const struct perf_event_header *record, u64 time)
{
	struct op_dynamic_map *map = context;

	if (record->type == PERF_RECORD_KSYMBOL)
		op_dynamic_code_change(&map->code, record, time);
	else if (record->type == PERF_RECORD_LOST)
		op_dynamic_code_missed_changes(&map->code, map->updated, time);
}

void op_dynamic_map_update(struct op_dynamic_map *map)
{
	/* The event takes no samples, and the time is a record's last word. */
	static const struct op_perf_reader reader = { .change_time = sizeof(u64), .change = apply };
	u64 now = op_now();

	op_perf_rings_read(&map->rings, UINT64_MAX, &reader, map);
	op_dynamic_code_forget(&map->code, MAX(map->updated, MEMORY) - MEMORY);
	map->updated = now;
}

/* Only /proc/kallsyms tells of the trampolines that were there before us. Each has a page. */
static void adopt_trampolines(struct op_dynamic_map *map)
{
	_cleanup_(op_symtab_deinit) struct op_symtab found = {};
	struct op_kallsyms_file file = { .path = "/proc/kallsyms" };

	map->read_kallsyms = true;
	while (op_kallsyms_file_next(&file)) {
		if (op_starts_with(file.module, "__builtin__"))
			op_symtab_add(&found, file.address, sysconf(_SC_PAGESIZE), file.name, 0);
	}
	op_dynamic_map_update(map);
	op_array_for_each(symbol, &found.symbols)
		op_dynamic_code_adopt(&map->code, symbol->address, symbol->size,
				      op_symbol_name(&found, symbol), false);
}

void op_dynamic_map_discover(struct op_dynamic_map *map, u64 address)
{
	struct op_kallsym symbol;

	if (!map->watching)
		watch(map);
	if (!op_kallsyms_find(map->buffer, address, &symbol)) {
		if (!map->read_kallsyms)
			adopt_trampolines(map);
	} else if (!symbol.module[0]) {
		op_dynamic_map_update(map);
		op_dynamic_code_adopt(&map->code, symbol.start, symbol.size, symbol.name, true);
	}
}
