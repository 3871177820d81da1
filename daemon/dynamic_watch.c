// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/epoll.h>

#include "daemon/dynamic_watch.h"
#include "daemon/kallsyms.h"
#include "lib/base/cpus.h"
#include "lib/base/text.h"
#include "lib/events/open.h"
#include "lib/perf/record.h"
#include "lib/symbols/kallsyms_file.h"

#define RING_PAGES 8
/* Code that has gone is remembered for longer than a sample waits for the next flush. */
#define MEMORY (60 * NSEC_PER_SEC)

static void open_rings(struct op_dynamic_watch *watch)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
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
		struct op_perf_ring *ring = fd >= 0 ? op_array_add(&watch->rings) : NULL;

		if (ring && op_perf_ring_map(ring, fd, RING_PAGES))
			epoll_ctl(watch->epoll, EPOLL_CTL_ADD, op_take_fd(&fd),
				  &(struct epoll_event){ .events = EPOLLIN });
	}
	watch->watching = true;
	watch->updated = op_now();
	watch->code->watched_since = watch->updated;
}

void op_dynamic_watch_init(struct op_dynamic_watch *watch, int buffer, struct op_dynamic_code *code,
			   bool lazy)
{
	*watch = (struct op_dynamic_watch){ .code = code,
					    .buffer = buffer,
					    .epoll = epoll_create1(EPOLL_CLOEXEC) };
	if (!lazy)
		open_rings(watch);
}

void op_dynamic_watch_deinit(struct op_dynamic_watch *watch)
{
	op_array_for_each(ring, &watch->rings)
		op_perf_ring_close(ring);
	free(watch->rings.items);
	if (watch->code)
		op_close_at(&watch->epoll);
}

static void apply(void *context, const struct perf_event_header *record, u64 time)
{
	struct op_dynamic_watch *watch = context;

	if (record->type == PERF_RECORD_KSYMBOL)
		op_perf_apply_ksymbol(watch->code, record, time);
	else if (record->type == PERF_RECORD_LOST)
		op_dynamic_code_missed_changes(watch->code, watch->updated, time);
}

void op_dynamic_watch_update(struct op_dynamic_watch *watch)
{
	/* The event takes no samples, and the time is a record's last word. */
	static const struct op_perf_handlers handlers = { .change_time = sizeof(u64),
							  .change = apply };
	u64 now = op_now();

	op_perf_rings_read(&watch->rings, UINT64_MAX, &handlers, watch);
	op_dynamic_code_forget(watch->code, MAX(watch->updated, MEMORY) - MEMORY);
	watch->updated = now;
}

/* Only /proc/kallsyms tells of them. Each has a page. */
void op_dynamic_watch_adopt_trampolines(struct op_dynamic_watch *watch)
{
	_cleanup_(op_symtab_deinit) struct op_symtab found = {};
	struct op_kallsyms_file file = { .path = "/proc/kallsyms" };

	watch->read_kallsyms = true;
	while (op_kallsyms_file_next(&file)) {
		if (op_starts_with(file.module, "__builtin__"))
			op_symtab_add(&found, file.address, sysconf(_SC_PAGESIZE), file.name, 0);
	}
	op_dynamic_watch_update(watch);
	op_array_for_each(symbol, &found.symbols)
		op_dynamic_code_adopt(watch->code, symbol->address, symbol->size,
				      op_symbol_name(&found, symbol), false);
}

void op_dynamic_watch_discover(struct op_dynamic_watch *watch, u64 address)
{
	struct op_kallsym symbol;

	if (!watch->watching)
		open_rings(watch);
	if (!op_kallsyms_find(watch->buffer, address, &symbol)) {
		if (!watch->read_kallsyms)
			op_dynamic_watch_adopt_trampolines(watch);
	} else if (!symbol.module[0]) {
		op_dynamic_watch_update(watch);
		op_dynamic_code_adopt(watch->code, symbol.start, symbol.size, symbol.name, true);
	}
}
