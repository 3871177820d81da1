/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Events for perf_event_open(), where no module is used. */
#ifndef OP_EVENTS_OPEN_H
#define OP_EVENTS_OPEN_H

#include <linux/perf_event.h>

#include "lib/base/array.h"
#include "lib/events/event.h"

typedef OP_ARRAY(pid_t) op_ids;

struct op_event_list {
	struct op_event items[OP_MAX_COUNTERS];
	size_t count;
};

/*
 * Parses @list, which has commas between its events, and appends them. @has_count is as for
 * op_event_parse().
 */
struct op_error *op_event_list_add(struct op_event_list *events, const char *list, bool has_count);
/*
 * Makes the list one that can be opened here, with a notice for each change: an empty list gets
 * cycles; cycles become the CPU clock without counters; the kernel is left out if it must be.
 */
struct op_error *op_event_list_adapt(struct op_event_list *events, FILE *notices);

/* Sets the type, the configs and the exclusions of @attr, and leaves its other fields alone. */
void op_event_to_attr(const struct op_event *event, struct perf_event_attr *attr);
/*
 * Calls perf_event_open(), and raises the limit on open files if need be. Returns a descriptor, or
 * -1 with errno set.
 */
int op_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu);
/* Does the same for the tasks in and below the cgroup whose folder is open as @cgroup. */
int op_perf_open_in_cgroup(struct perf_event_attr *attr, int cgroup, int cpu);
/* Whether this kernel accepts an event with these @fields. */
bool op_perf_knows(struct perf_event_attr fields);
/*
 * Whether the kernel's refusal to open @event on one CPU may only mean that it is the wrong kind of
 * core. Given a CPU, the kernel itself finds that core's counters for a generic event.
 */
bool op_perf_cpu_lacks(const struct op_event *event, int errnum);
/* Whether the CPUs are of several kinds, each with counters of its own. */
bool op_perf_has_kinds_of_core(void);
/* Returns the error, with its cure, for the kernel's refusal to open @event. */
_error_ struct op_error *op_perf_explain(int errnum, const struct op_event *event,
					 bool system_wide);
/* Appends the threads of @pid to @ids. The caller frees ->items in any case. */
struct op_error *op_list_threads(pid_t pid, op_ids *ids);
/* Does the same for all processes. */
struct op_error *op_list_processes(op_ids *ids);
/* Does the same for the CPUs of @list, which must be online. NULL stands for all online CPUs. */
struct op_error *op_list_cpus(const char *list, op_ids *ids);

#endif
