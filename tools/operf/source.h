/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf's rings, as the source of a recording's samples. */
#ifndef OP_OPERF_SOURCE_H
#define OP_OPERF_SOURCE_H

#include "lib/events/open.h"
#include "lib/perf/translator.h"
#include "tools/operf/host_files.h"
#include "tools/operf/host_kernel.h"
#include "tools/operf/off_cpu.h"

struct op_open_event {
	int fd;
	bool owns_ring; /* the ring then closes @fd */
	u32 counter; /* or OP_PERF_SWITCHING, OP_PERF_WAKING or OP_PERF_NEWS */
	u64 lost; /* the records that the translator has been told of */
};

struct op_perf_source {
	/* Set these, and zero the rest. */
	struct op_recording *recording;
	const struct op_event_list *events;
	const char *kernel_name;
	struct op_field_search fields;
	pid_t pid; /* 0 for the whole system */
	int cgroup; /* the open folder of the only one to sample, or -1 */
	pid_t command_beside; /* for the whole system: the process of the workload, or 0 */
	bool at_exec; /* the process waits to run the command */
	bool callgraph;
	bool unwinds; /* by tables, from copies of the stacks */
	bool off_cpu;

	struct op_field_places places[OP_MAX_COUNTERS];
	int epoll; /* readable when there is much to read */
	struct op_perf_translator translator;
	struct op_host_files files;
	struct op_host_kernel kernel;
	struct op_off_cpu_events off_cpu_events;
	op_perf_rings rings;
	size_t ring_pages;
	bool ring_refused;
	bool shares_rings; /* a ring gets the samples of several descriptors */
	bool sees_cgroups;
	OP_ARRAY(struct op_open_event) opened;
	u64 losses_traced; /* how many of the translator's lost records have had their event found
			    */
	s64 idle_before; /* op_cpus_idle_ns() at the start */
	u64 started;
	u64 read_until;
};

/*
 * Opens the events, and starts sampling: at once or, with ->at_exec, when the process runs its
 * command. @source must not move afterwards. Close must follow in any case.
 */
struct op_error *op_perf_source_open(struct op_perf_source *source);
void op_perf_source_close(struct op_perf_source *source);
/*
 * Moves the records up to now into the recording. With @last, it first stops the sampling, leaves
 * nothing unread, and measures the time.
 */
struct op_error *op_perf_source_read(struct op_perf_source *source, bool last);
/* Updates the length of the run. This interrupts each CPU, so call it only before a flush. */
void op_perf_source_measure_time(struct op_perf_source *source);

#endif
