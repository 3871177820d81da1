/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One perf event on one CPU, which calls us at each overflow. */
#ifndef OP_COUNTER_H
#define OP_COUNTER_H

#include <linux/perf_event.h>

#define OP_MIN_HARDWARE_PERIOD 500

struct op_counter;

/* @now is CLOCK_MONOTONIC. Context: NMI, hardirq or any tracepoint; never preemptible. */
typedef void op_counter_handler(struct op_counter *counter, struct pt_regs *regs, u64 now);

struct op_counter {
	struct perf_event *event; /* NULL until it is created */
	op_counter_handler *handler;
	/* The periods of clocks and of hardware vary around this. The handler may change it. */
	u64 mean_period;
	u64 ended_period; /* how many events this overflow of hardware stands for */
	u64 running_period;
	u64 throttled_since; /* or 0 */
	u64 throttled_ns; /* this one outlasts the event */
	const struct perf_raw_record *raw; /* during the handler, if the event asks for it */
	struct op_counter *next_deferred;
	bool is_deferred;
};

/* Returns 0 or an error. Context: module load. */
int op_counters_init(void);
/* Context: module unload. */
void op_counters_deinit(void);

/* Context of these three: process, without the CPU hotplug lock. */

/* Creates the event, pinned and disabled. Returns 0 or perf's error. */
int op_counter_create(struct op_counter *counter, const struct perf_event_attr *attr, int cpu,
		      op_counter_handler *handler);
/* Enables it, also after it has lost its hardware. Returns -EBUSY if none is free. */
int op_counter_enable(struct op_counter *counter);
/* Once this returns, the handler does not run. Does nothing if there is no event. */
void op_counter_release(struct op_counter *counter);

/* Context of these three: any. Only tracepoints and kprobes get that bit from us. */
static inline bool op_attr_is_probe(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_PERIOD;
}

static inline bool op_attr_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && !op_attr_is_probe(attr);
}

static inline bool op_attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

#endif
