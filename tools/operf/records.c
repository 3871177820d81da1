// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's records, in the order of their times. */
#include "tools/operf/source.h"

struct mmap_record {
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

struct comm_record {
	struct perf_event_header header;
	u32 pid, tid;
	char comm[];
};

struct fork_record {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
};

struct lost_record {
	struct perf_event_header header;
	u64 id, lost;
};

struct throttle_record {
	struct perf_event_header header;
	u64 time, id;
};

static inline struct op_frame resolve(struct op_perf_source *source, u64 address, bool in_kernel,
				      u64 time)
{
	return in_kernel ? op_kernel_resolve(&source->kernel, address, time) :
			   op_processes_resolve(&source->processes, source->process, address);
}

/*
 * After the mark of a mode comes an interrupted instruction, and after that return addresses. The
 * stack ends at the first that is not in executable memory. Returns the number of frames.
 */
static u32 add_stack(struct op_perf_source *source, const struct op_perf_sample *raw)
{
	const u64 *end = raw->chain + 1 + raw->chain[0];
	bool in_kernel = false, is_return = false;
	u32 count = 0;

	for (const u64 *at = raw->chain + 1; at < end && count <= OP_MAX_DEPTH; at++) {
		if (*at >= PERF_CONTEXT_MAX) {
			in_kernel = *at == PERF_CONTEXT_KERNEL;
			is_return = false;
			continue;
		}
		source->frames[count] = resolve(source, *at - is_return, in_kernel, raw->time);
		if (!source->frames[count].image)
			break;
		is_return = true;
		count++;
	}
	return count;
}

static u32 add_pc(struct op_perf_source *source, const struct op_perf_sample *raw)
{
	bool in_kernel =
		(raw->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	struct op_frame *frame = source->frames;

	*frame = resolve(source, raw->ip, in_kernel, raw->time);
	if (!frame->image)
		*frame = (struct op_frame){
			op_image_special(&source->recording->images, OP_IMAGE_UNKNOWN), 0
		};
	return frame->image != NULL;
}

static _noinline_ bool describe_origin(struct op_perf_source *source,
				       const struct op_perf_sample *raw)
{
	const struct op_perf_id *id = op_table_find(&source->ids, &raw->id);

	source->sample_id = id ? raw->id : 0;
	if (!id)
		return false;
	source->process = op_processes_find(&source->processes, raw->pid);
	source->sample = (struct op_sample){
		.counter = id->counter,
		.cpu = raw->cpu,
		.tid = raw->tid,
		.tgid = raw->pid,
		.frames = source->frames,
		.flags = (raw->tid ? OP_CONTEXT_TASK : OP_CONTEXT_IDLE) |
			(source->pid ? OP_SAMPLE_TARGET : 0),
		.comm = op_processes_comm(&source->processes, raw->tid),
		.application = op_processes_application(&source->processes, source->process),
	};
	return true;
}

static void on_sample(void *context, const struct perf_event_header *record)
{
	const struct op_perf_sample *raw = (const void *)record;
	struct op_perf_source *source = context;
	struct op_sample *sample = &source->sample;

	/* An ID is that of one event on one CPU. */
	sample->like_the_last =
		raw->id == source->sample_id && raw->tid == sample->tid && raw->pid == sample->tgid;
	if (!sample->like_the_last && !describe_origin(source, raw)) {
		op_recording_lose(source->recording, OP_LOSS_MALFORMED, 1);
		return;
	}
	sample->nr_frames = (source->callgraph ? add_stack(source, raw) : 0) ?: add_pc(source, raw);
	sample->flags &= ~OP_SAMPLE_CUT;
	if (sample->nr_frames >= OP_MAX_DEPTH)
		sample->flags |= OP_SAMPLE_CUT;
	source->recording->events[sample->counter].interrupts++;
	source->no_memory |= !sample->nr_frames || !op_recording_add(source->recording, sample);
}

static void on_mmap(struct op_perf_source *source, const struct mmap_record *record)
{
	struct op_build_id build_id = {};
	struct op_mapping mapping = { record->start,
				      record->start + record->size,
				      record->offset,
				      record->path,
				      build_id.hex,
				      0,
				      NULL };

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		op_build_id_set(&build_id, record->build_id,
				MIN(record->build_id_size, sizeof(record->build_id)));
	else
		mapping.inode = record->inode;
	op_processes_map(&source->processes, record->pid, mapping);
}

static void on_throttle(struct op_perf_source *source, const struct throttle_record *record)
{
	struct op_perf_id *id = op_table_find(&source->ids, &record->id);

	if (id && id->throttled_since)
		source->recording->events[id->counter].throttled_ns +=
			(s64)(record->time - id->throttled_since);
	if (id)
		id->throttled_since =
			record->header.type == PERF_RECORD_THROTTLE ? record->time : 0;
}

static void on_change(void *context, const struct perf_event_header *record, u64 time)
{
	const struct comm_record *comm = (const void *)record;
	const struct fork_record *fork = (const void *)record;
	struct op_perf_source *source = context;

	source->sample_id = 0;
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		on_mmap(source, (const void *)record);
		break;
	case PERF_RECORD_COMM:
		op_processes_name(&source->processes, comm->pid, comm->tid, comm->comm,
				  record->misc & PERF_RECORD_MISC_COMM_EXEC);
		break;
	case PERF_RECORD_FORK:
		op_processes_fork(&source->processes, fork->pid, fork->tid, fork->parent_pid,
				  fork->parent_tid);
		break;
	case PERF_RECORD_KSYMBOL:
		op_dynamic_code_change(&source->kernel.dynamic, record, time);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		on_throttle(source, (const void *)record);
		break;
	case PERF_RECORD_LOST:
		op_recording_lose(source->recording, OP_LOSS_PERF_RING,
				  (s64)((const struct lost_record *)record)->lost);
		op_recording_note(
			source->recording,
			"news of processes and mappings may have been lost with those samples, so later ones may be unknown or misplaced");
		break;
	}
}

const struct op_perf_reader op_perf_source_reader = {
	.sample_time = offsetof(struct op_perf_sample, time),
	.change_time = sizeof(struct op_perf_trailer) - offsetof(struct op_perf_trailer, time),
	.sample = on_sample,
	.change = on_change,
};
