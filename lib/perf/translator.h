/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns perf's records into the samples of a recording, wherever the records come from. */
#ifndef OP_PERF_TRANSLATOR_H
#define OP_PERF_TRANSLATOR_H

#include "lib/base/cgroup.h"
#include "lib/collect/field_values.h"
#include "lib/perf/backlog.h"
#include "lib/perf/frames.h"
#include "lib/perf/ring.h"
#include "lib/perf/switches.h"
#include "lib/perf/throttle.h"

/* No record counts for more losses than this, so that their sum cannot overflow. */
#define OP_PERF_MAX_LOST (1ULL << 28)

/* In the raw data of sched_switch. */
#define OP_TASK_UNINTERRUPTIBLE 2

/* In operf, these events follow the counters. Their records tell of waits, and are no samples. */
enum {
	OP_PERF_SWITCHING = OP_MAX_COUNTERS, /* it also carries the records of switches */
	OP_PERF_WAKING,
	OP_PERF_NEWS, /* it only carries the records about tasks and mappings */
};

struct op_perf_event {
	struct perf_event_attr attr;
	struct op_event_row *row; /* gets its figures; NULL for the two events above */
	u64 records_per_sample; /* above 1 where the kernel writes a record for each hit */
	u64 skipped; /* records since the last sample */
	bool skips_caller; /* its call chains lack their second frame */
	struct op_field_places places; /* of the fields that its samples keep */
	struct op_perf_layout layout; /* op_perf_translator_set_event() fills this in */
};

/* What the last sample's task came to. Most samples are of the same one as the one before. */
struct op_perf_last_task {
	u32 pid;
	u32 tid;
	u64 cgroup;
	u64 changes; /* of the processes; it holds only while this and the round are the same */
	u32 round; /* of the memo */
	u32 number; /* in the collector */
	u32 flags;
	struct op_process *process;
};

struct op_perf_translator {
	struct op_recording *recording;
	struct op_perf_code code;
	bool all_are_targets; /* every sampled task is part of the workload */
	bool misses_execs; /* before Linux 3.16, an exec looks like any other change of name */
	/*
	 * In a PID namespace, the tasks outside have the ID 0, like the idle task. Only the idle
	 * task has the kernel addresses from @idle_start to @idle_end in its call chain.
	 */
	bool hides_tasks;
	u64 idle_start;
	u64 idle_end;
	bool drops_chains; /* of a sample's call chain, only the sampled instruction is kept */
	OP_ARRAY(struct op_perf_event) events; /* by counter */
	struct op_field_values fields; /* set this up before any event that has places */
	struct op_switches switches;
	u64 switch_sample_type; /* 0 unless switches are followed */
	u32 launched; /* the thread that is followed from its exec on, or 0 */
	/* Where the raw data of those two has the old state, and the thread that is woken. */
	u32 state_offset;
	u32 woken_offset;
	/* For op_perf_rings_read(), with the translator as context. */
	struct op_perf_handlers handlers;
	size_t id_offset;
	struct op_table ids;
	struct op_perf_id *last_id; /* or NULL */
	struct op_perf_last_task last_task;
	u64 mended_chain[2 * (OP_MAX_DEPTH + 1)];
	struct op_table last_values; /* of the counters that samples read */
	struct op_cgroups cgroups;
	struct op_perf_backlog backlog;
	struct op_image *awaited; /* whose table the backlog waits for, or NULL if that is empty */
	s64 awaited_since;
	struct op_throttle_limit throttle_limit;
	unsigned int ring_loss; /* the cause under which lost records count */
	u64 lost; /* the records that the rings have said they lost */
	bool is_told_of_losses; /* by op_perf_translator_lose_of(), and so need not guess */
	bool no_memory; /* a sample could not be counted */
};

/* @recording and @machine must outlive the translator. Set all events before the first record. */
void op_perf_translator_init(struct op_perf_translator *translator, struct op_recording *recording,
			     struct op_machine *machine);
void op_perf_translator_deinit(struct op_perf_translator *translator);
/*
 * Describes the event @counter. The samples of all events must have their ID in the same place, and
 * for ->handlers, their time too. If they have no ID, there can be only one event. Returns false
 * without memory.
 */
bool op_perf_translator_set_event(struct op_perf_translator *translator, u32 counter,
				  const struct op_perf_event *event);
/*
 * Records with this ID are of the event @counter, and of @cpu unless they tell theirs. Samples
 * without an ID go by the one that is given with them. Returns false without memory.
 */
bool op_perf_translator_add_id(struct op_perf_translator *translator, u64 id, u32 counter, u32 cpu);
/*
 * Translates the backlog, as far as the unwind tables have come. It goes on without the one that it
 * is waiting for if it has waited for longer than @patience.
 */
void op_perf_translator_catch_up(struct op_perf_translator *translator, s64 patience);
/* Reads a sample of a file without counting it. Returns its event's counter, or OP_NONE. */
u32 op_perf_translator_parse(struct op_perf_translator *translator,
			     const struct perf_event_header *record, struct op_perf_frames *ret);
/* Finds the stack of a tracepoint's sample. @pieces needs room for OP_MAX_DEPTH + 1. */
struct op_sighting op_perf_translator_sight(struct op_perf_translator *translator,
					    struct op_perf_frames *sample, u32 *pieces);
/* Tells the recording that a ring was too full for this many records, of whatever kind. */
void op_perf_translator_lose(struct op_perf_translator *translator, u64 records);
/* The same for records that are known to be of the event @counter, which may be OP_PERF_NEWS. */
void op_perf_translator_lose_of(struct op_perf_translator *translator, u32 counter, u64 records);

#endif
