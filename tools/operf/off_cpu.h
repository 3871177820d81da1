/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events behind operf --off-cpu: the best that the kernel lets this user have. */
#ifndef OP_OPERF_OFF_CPU_H
#define OP_OPERF_OFF_CPU_H

#include "lib/perf/translator.h"

struct op_off_cpu_events {
	/* Only their types, configs, exclusions and parts of samples are set. */
	struct perf_event_attr switching;
	struct perf_event_attr waking; /* for all tasks, as a waker may be any of them */
	bool has_waking;
};

/* Chooses the events, tells @translator their fields, and notes what the session will lack. */
void op_off_cpu_choose(struct op_off_cpu_events *events, struct op_perf_translator *translator);
/* Tells @switches of the threads of @pid that were there at @time or, with the ID 0, of all. */
void op_off_cpu_find_threads(struct op_switches *switches, pid_t pid, u64 time);

#endif
