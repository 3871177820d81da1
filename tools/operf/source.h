/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf's rings, as the source of a recording's samples. */
#ifndef OP_OPERF_SOURCE_H
#define OP_OPERF_SOURCE_H

#include "lib/collect/perf_ring.h"
#include "lib/events/open.h"
#include "tools/operf/kernel.h"
#include "tools/operf/processes.h"

struct op_perf_source {
	/* Set these, and zero the rest. */
	struct op_recording *recording;
	const struct op_event_list *events;
	const char *kernel_name;
	pid_t pid; /* 0 for the whole system */
	bool at_exec; /* the process waits to run the command */
	bool callgraph;

	int epoll; /* readable when there is much to read */
	struct op_processes processes;
	struct op_kernel kernel;
	op_perf_rings rings;
	OP_ARRAY(int) fds; /* those that are no ring's own */
	OP_ARRAY(int) clocks; /* those of the first event; not owned */
	struct op_table ids;
	u64 started;
	bool no_memory;
	/* The last sample, and its event. Another is like it only until the next change. */
	struct op_sample sample;
	struct op_frame frames[OP_MAX_DEPTH + 1];
	u64 sample_id;
	struct op_process *process;
};

/* Starts sampling. Close must follow in any case. */
struct op_error *op_perf_source_open(struct op_perf_source *source);
void op_perf_source_close(struct op_perf_source *source);
/* With @last, stops sampling and leaves nothing unread. */
struct op_error *op_perf_source_read(struct op_perf_source *source, bool last);
/* Turns records into samples, or into knowledge of the processes. Its context is the source. */
extern const struct op_perf_reader op_perf_source_reader;

struct op_perf_id {
	u64 key;
	u32 counter;
	u64 throttled_since;
};

#define OP_PERF_SAMPLE_TYPE                                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

struct op_perf_sample {
	struct perf_event_header header;
	u64 id;
	u64 ip;
	u32 pid, tid;
	u64 time;
	u32 cpu, reserved;
	u64 chain[]; /* with stacks: their length, then the addresses */
};

/* The end of every other record. */
struct op_perf_trailer {
	u32 pid, tid;
	u64 time;
	u32 cpu, reserved;
	u64 id;
};

#endif
