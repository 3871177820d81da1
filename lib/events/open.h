/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events for perf_event_open(), where no module is used. */
#ifndef OP_EVENTS_OPEN_H
#define OP_EVENTS_OPEN_H

#include <linux/perf_event.h>

#include "lib/base/array.h"
#include "lib/events/event.h"

#define OP_MAX_EVENTS 32

typedef OP_ARRAY(pid_t) op_ids;

struct op_event_list {
	struct op_event items[OP_MAX_EVENTS];
	size_t count;
};

/* @list has commas between its events. */
struct op_error *op_event_list_add(struct op_event_list *events, const char *list, bool has_count,
				   size_t limit);
/*
 * Makes the list one that can be opened here, with a notice for each change: an empty list gets
 * cycles; cycles become the CPU clock without counters; the kernel is left out if it must be.
 */
struct op_error *op_event_list_adapt(struct op_event_list *events, FILE *notices);

void op_event_to_attr(const struct op_event *event, struct perf_event_attr *attr);
int op_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu);
_error_ struct op_error *op_perf_explain(int errnum, const struct op_event *event,
					 bool system_wide);
/* Both add to @ids. */
struct op_error *op_list_threads(pid_t pid, op_ids *ids);
struct op_error *op_list_cpus(const char *list, op_ids *ids);

#endif
