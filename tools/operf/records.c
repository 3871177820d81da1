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

/* Returns false at the first caller that is not in executable memory. */
static bool add_frame(struct op_perf_source *source, const struct op_perf_sample *raw, u64 address,
		      bool in_kernel, struct op_sample *sample)
{
	struct op_frame *frame = (struct op_frame *)&sample->frames[sample->nr_frames];

	if (sample->nr_frames > OP_MAX_DEPTH)
		return false;
	if (in_kernel) {
		*frame = op_kernel_resolve(&source->kernel, address, raw->time);
	} else if (!op_processes_resolve(&source->processes, raw->pid, address, frame)) {
		if (sample->nr_frames)
			return false;
		*frame = (struct op_frame){
			op_image_special(&source->recording->images, OP_IMAGE_UNKNOWN), 0
		};
	}
	sample->nr_frames += frame->image != NULL;
	return frame->image;
}

/* After the mark of a mode comes an interrupted instruction, and after that return addresses. */
static void add_stack(struct op_perf_source *source, const struct op_perf_sample *raw,
		      struct op_sample *sample)
{
	bool in_kernel = false, is_return = false;
	u64 addresses = 0;

	for (u64 i = 1; i <= raw->chain[0]; i++) {
		if (raw->chain[i] >= PERF_CONTEXT_MAX) {
			in_kernel = raw->chain[i] == PERF_CONTEXT_KERNEL;
			is_return = false;
			continue;
		}
		if (!add_frame(source, raw, raw->chain[i] - is_return, in_kernel, sample))
			return;
		is_return = true;
		addresses++;
	}
	if (addresses >= OP_MAX_DEPTH)
		sample->flags |= OP_SAMPLE_CUT;
}

static void on_sample(struct op_perf_source *source, const struct op_perf_sample *raw)
{
	const struct op_perf_id *id = op_table_find(&source->ids, &raw->id);
	struct op_frame frames[OP_MAX_DEPTH + 1];
	struct op_sample sample = {
		.cpu = raw->cpu,
		.tid = raw->tid,
		.tgid = raw->pid,
		.frames = frames,
		.flags = (raw->tid ? OP_CONTEXT_TASK : OP_CONTEXT_IDLE) |
			(source->pid ? OP_SAMPLE_TARGET : 0),
		.comm = op_processes_comm(&source->processes, raw->tid),
		.application = op_processes_application(&source->processes, raw->pid),
	};

	if (source->callgraph)
		add_stack(source, raw, &sample);
	if (!sample.nr_frames)
		add_frame(source, raw, raw->ip,
			  (raw->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) !=
				  PERF_RECORD_MISC_USER,
			  &sample);
	if (!id || !sample.nr_frames) {
		op_recording_lose(source->recording, OP_LOSS_MALFORMED, 1);
		return;
	}
	sample.counter = id->counter;
	source->recording->events[id->counter].interrupts++;
	source->queue.no_memory |= !op_recording_add(source->recording, &sample);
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

void op_perf_source_handle(void *context, const struct perf_event_header *record, u64 time)
{
	const struct comm_record *comm = (const void *)record;
	const struct fork_record *fork = (const void *)record;
	struct op_perf_source *source = context;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		on_sample(source, (const void *)record);
		break;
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
