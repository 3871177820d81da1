/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon knows of the open buffer. source.c reads it, and hands its records on. */
#ifndef OP_DAEMON_SOURCE_STATE_H
#define OP_DAEMON_SOURCE_STATE_H

#include "daemon/call_probes.h"
#include "daemon/kernel_watch.h"
#include "daemon/lock_names.h"
#include "daemon/memory_state.h"
#include "daemon/triggers.h"
#include "daemon/user_map.h"
#include "lib/base/cgroup.h"
#include "lib/collect/field_values.h"

/* When the last wait of a task has ended, or the last stall in a place. */
struct op_last_end {
	struct {
		u64 type; /* enum op_record_type */
		u64 who;
	} key;
	u64 time;
};

struct op_buffer_source {
	int buffer; /* -1 while closed */
	struct op_recording *recording;
	u64 *words;
	size_t size; /* in words */
	struct op_kernel_watch kernel;
	struct op_user_map user;
	bool unwinds_by_tables; /* whenever stacks are taken */
	struct op_image *guest; /* or NULL, until the first such sample */
	u32 launcher; /* the process that only starts the workload and waits for it, or 0 */
	struct op_cgroups cgroups;
	bool sees_all_tasks;
	struct op_field_values fields;
	struct op_field_places places[OP_MAX_COUNTERS];
	struct op_status status;
	struct op_status baseline; /* the status when the run began */
	u64 busy_ns;
	u64 busy_baseline;
	struct op_pace_status pace;
	struct op_pace_status pace_baseline;
	/* For locks.c. */
	int read_timer; /* the buffer is to be read whenever this is readable; or -1 */
	struct op_lock_names lock_names;
	struct op_lock_join lock_join;
	struct op_image *free_lock;
	s64 newest_lock; /* the time of the latest record */
	s64 locks_settled;
	/* For spans.c. */
	struct op_call_probes call_probes;
	const char *span_names[OP_NR_SPAN_NUMBERS];
	struct op_memory_watch memory;
	struct op_triggers triggers;
	struct op_table last_ends; /* zeroed, except during a census */
};

/* Returns false without memory. */
static inline bool op_source_note_end(struct op_buffer_source *source, enum op_record_type type,
				      u64 who, u64 time)
{
	struct op_last_end *end;

	if (!source->last_ends.key_size || source->recording->collector.is_provisional)
		return true;
	end = op_table_get(&source->last_ends, (u64[]){ type, who });
	if (end)
		end->time = MAX(end->time, time);
	return end;
}

#endif
