/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layout of perf's records. Nothing here reads the machine, or trusts a record's contents. */
#ifndef OP_PERF_RECORD_H
#define OP_PERF_RECORD_H

#include <linux/perf_event.h>

#include "lib/base/cursor.h"
#include "lib/collect/dynamic_code.h"
#include "lib/perf/machine.h"

/* These are newer than the headers of Linux 6.1. */
#define OP_PERF_RECORD_CALLCHAIN_DEFERRED 22
#define OP_PERF_CONTEXT_USER_DEFERRED ((u64)-640)
#define OP_PERF_BRANCH_COUNTERS (1U << 19)
#define OP_PERF_REGS_ABI_SIMD 4

/* The fields that op_perf_parse_rest() is needed for. */
#define OP_PERF_LATE_FIELDS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CGROUP)

/* A field that the event's sample_type leaves out is zero. */
struct op_perf_sample {
	u64 ip;
	u32 pid;
	u32 tid;
	u64 time;
	u32 cpu;
	u64 period;
	const u64 *values; /* of PERF_SAMPLE_READ; see op_perf_sample_value() */
	u64 nr_values;
	u64 chain_length;
	const u64 *chain; /* points into the record */
	const u8 *raw; /* and so does this */
	u32 raw_size;
	u64 cgroup; /* its ID; this is set by op_perf_parse_rest() */
};

/* Which word of an event's samples has each field, or 0 for none. */
struct op_perf_layout {
	u64 sample_type;
	u64 read_format;
	u8 ip;
	u8 task;
	u8 time;
	u8 cpu;
	u8 period;
	u8 chain_length; /* only in samples without values or raw data */
	u8 fixed_words; /* up to the end of these */
};

/* The registers of a sample's user code, and a copy of the top of its stack. */
struct op_perf_user_stack {
	u64 abi; /* PERF_SAMPLE_REGS_ABI_NONE if there is no user code */
	u64 mask; /* of the registers that it has */
	const u64 *registers; /* these two point into the record */
	const u8 *bytes; /* NULL if the event has no copies */
	u64 size;
};

struct op_perf_mmap2_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, size, offset;
	union {
		struct {
			u32 major, minor;
			u64 inode, generation;
		};
		struct {
			u8 build_id_size, reserved[3], build_id[20];
		};
	};
	u32 protection, flags;
	char path[];
};

struct op_perf_cgroup_record {
	struct perf_event_header header;
	u64 id;
	char path[];
};

struct op_perf_comm_record {
	struct perf_event_header header;
	u32 pid, tid;
	char comm[];
};

struct op_perf_fork_record {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
};

struct op_perf_lost_record {
	struct perf_event_header header;
	u64 id, lost;
};

struct op_perf_throttle_record {
	struct perf_event_header header;
	u64 time, id;
};

/* Whether its samples have the values of counters, and say which those are. */
static inline bool op_perf_event_reads_counters(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_READ) && (attr->read_format & PERF_FORMAT_ID);
}

/* Returns the offset in bytes of a sample's ID, or 0 if it has none. */
size_t op_perf_sample_id_offset(u64 sample_type);
/* Does the same for any other record, but counts back from its end. */
size_t op_perf_change_id_offset(u64 sample_type);
/* Returns the offset of a sample's period, which it must have. */
size_t op_perf_sample_period_offset(u64 sample_type);
/*
 * These two return where a record has its time, and need PERF_SAMPLE_TIME. The first counts bytes
 * from the start of a sample. The second counts back from the end of a "change", which is any
 * record that is no sample.
 */
size_t op_perf_sample_time_offset(u64 sample_type);
size_t op_perf_change_time_offset(u64 sample_type);

/*
 * Returns where a PERF_RECORD_KSYMBOL has its time, if it has one. Some kernels make such a record
 * larger than its contents, so this counts from its start.
 */
size_t op_perf_ksymbol_time_offset(struct op_cursor record, u64 sample_type);

struct op_perf_layout op_perf_layout_of(const struct perf_event_attr *attr);
/* The slow path of the next function, for samples with values or raw data. */
bool op_perf_parse_variable_fields(const struct perf_event_header *record,
				   const struct op_perf_layout *layout, struct op_perf_sample *ret);

/* Reads the fields up to the raw data. Returns false if the record is too short for them. */
static _always_inline_ bool op_perf_parse_sample(const struct perf_event_header *record,
						 const struct op_perf_layout *layout,
						 struct op_perf_sample *ret)
{
	const u64 *words = (const u64 *)record;
	size_t count = record->size / sizeof(u64);
	u32 task[2] = {}, cpu[2] = {};

	if (count < layout->fixed_words)
		return false;
	if (layout->task)
		memcpy(task, &words[layout->task], sizeof(task));
	if (layout->cpu)
		memcpy(cpu, &words[layout->cpu], sizeof(cpu));
	ret->pid = task[0];
	ret->tid = task[1];
	ret->cpu = cpu[0];
	ret->ip = layout->ip ? words[layout->ip] : 0;
	ret->time = layout->time ? words[layout->time] : 0;
	ret->period = layout->period ? words[layout->period] : 0;
	ret->raw_size = 0;
	ret->cgroup = 0;
	if (layout->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_RAW))
		return op_perf_parse_variable_fields(record, layout, ret);
	ret->chain_length = layout->chain_length ? words[layout->chain_length] : 0;
	ret->chain = words + layout->fixed_words;
	return ret->chain_length <= count - layout->fixed_words;
}

/* Returns a field of the raw data of up to 8 bytes, or 0 if it is not there. */
static inline u64 op_perf_raw_field(const struct op_perf_sample *sample, u32 offset, u32 size)
{
	u64 value = 0;

	if (sample->raw_size >= size && offset <= sample->raw_size - size)
		memcpy(&value, sample->raw + offset, size);
	return value;
}

/* Goes on after that, up to the cgroup. Returns false if the record is too short. */
bool op_perf_parse_rest(const struct perf_event_header *record, const struct perf_event_attr *attr,
			struct op_perf_sample *sample, struct op_perf_user_stack *stack);
/* Returns the counter's value number @index, and gives its ID. Needs PERF_FORMAT_ID. */
u64 op_perf_sample_value(const struct op_perf_sample *sample, u64 read_format, u64 index, u64 *id);
/*
 * Reads a whole PERF_RECORD_MMAP or _MMAP2, and returns its process. The text of @ret points into
 * the record, and to @build_id.
 */
u32 op_perf_parse_mapping(const struct perf_event_header *record, struct op_build_id *build_id,
			  struct op_mapping *ret);
/*
 * Reads the task, the time and the CPU at the end of a change. Returns false unless @sample_type
 * has the first two, and the record has room for them.
 */
bool op_perf_parse_trailer(const struct perf_event_header *record, u64 sample_type,
			   struct op_perf_sample *ret);
/* Whether a change has all the fields that we use, and its text ends within the record. */
bool op_perf_change_is_whole(const struct perf_event_header *record);
/* Applies a PERF_RECORD_KSYMBOL, which must be whole. Records must come in order of @time. */
void op_perf_apply_ksymbol(struct op_dynamic_code *code, const struct perf_event_header *record,
			   u64 time);

#endif
