// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/samples.h"
#include "lib/collect/cutter.h"
#include "lib/collect/placeholder.h"
#include "lib/collect/waits.h"

/* A record says where it comes from, from here up to its frames. */
#define SOURCE_START offsetof(struct op_sample_record, cpu)

/* The number in a meaning is the cookie, or for the kernel the epoch. */
_Static_assert(OP_GROUP_WORD(1, 0) == 1 << OP_MEANING_SHIFT, "a group's word is its meaning");

struct resolver {
	struct op_cutter cutter;
	struct op_buffer_source *source;
	const struct op_sample_record *record;
	struct op_error *error;
};

static struct op_frame resolve(struct op_cutter *cutter, u64 meaning, u64 address)
{
	struct resolver *resolver = container_of(cutter, struct resolver, cutter);
	const struct op_sample_record *record = resolver->record;
	struct op_buffer_source *source = resolver->source;
	struct op_frame frame = { .address = address };

	if (resolver->error)
		return frame;
	if (!(meaning & OP_MEANING_KERNEL))
		frame.image =
			op_user_map_find(&source->user, OP_GROUP_COOKIE(meaning), record->tgid);
	else if (!op_kernel_map_find_core(&source->kernel.map, address, &frame))
		resolver->error = op_kernel_watch_resolve(
			&source->kernel, address, (struct op_moment){ record->epoch, record->time },
			&frame);
	if (!frame.image)
		resolver->error = resolver->error ?: op_error_no_memory();
	return frame;
}

static struct resolver resolver_for(struct op_buffer_source *source,
				    const struct op_sample_record *record)
{
	struct op_collector *collector = &source->recording->collector;

	return (struct resolver){
		{ collector, collector->memo, resolve, 0 }, source, record, NULL
	};
}

/* This and the next store numbers of pieces, and return their end. */
static _always_inline_ u32 *add_stack(struct op_cutter *cutter,
				      const struct op_sample_record *record, u64 kind, u32 *pieces)
{
	const __u64 *group = &record->frames[record->nr_kernel];

	if (record->nr_kernel) {
		kind |= (u64)record->epoch << OP_MEANING_SHIFT | OP_MEANING_KERNEL;
		pieces = op_cutter_add(cutter, kind, record->frames, record->nr_kernel, pieces);
		kind = 0;
	}
	for (unsigned int groups = record->nr_groups; groups; groups--, kind = 0) {
		u32 count = OP_GROUP_COUNT(*group);

		pieces = op_cutter_add(cutter, (*group - count) | kind, group + 1, count, pieces);
		group += 1 + count;
	}
	return pieces;
}

/* The frames of such a sample are KVM's, which only took the interrupt. */
static _noinline_ u32 *add_guest(struct resolver *resolver, u32 *pieces)
{
	struct op_buffer_source *source = resolver->source;
	struct op_recording *recording = source->recording;

	source->guest = source->guest ?: op_image_placeholder(&recording->images, OP_GUEST_NAME);
	if (!source->guest ||
	    !op_collector_pieces(&recording->collector, &(struct op_frame){ source->guest, 0 }, 1,
				 pieces))
		resolver->error = op_error_no_memory();
	return pieces + 1;
}

static const char *cgroup_of(struct op_buffer_source *source, u64 id)
{
	return op_cgroups_find(&source->cgroups, &source->recording->images.strings, id);
}

/* Fills in all but the stack. */
static struct op_actor describe_task(struct op_buffer_source *source,
				     const struct op_sample_record *record)
{
	struct op_actor actor = { .flags = record->flags,
				  .tid = record->tid,
				  .tgid = record->tgid,
				  .comm = record->comm,
				  .cgroup = cgroup_of(source, record->cgroup) };

	if (record->executable != OP_COOKIE_NONE)
		actor.application =
			op_user_map_find(&source->user, record->executable, record->tgid);
	return actor;
}

/* Fills in all of @head that follows from the record's source. Returns false if that is wrong. */
static _noinline_ bool describe_source(struct resolver *resolver, struct op_log_sample *head)
{
	const struct op_sample_record *record = resolver->record;
	struct op_recording *recording = resolver->source->recording;
	struct op_field_places places = resolver->source->places[record->counter];
	struct op_actor actor;

	if (!recording->events[record->counter].name || record->cpu > OP_MAX_SAMPLE_CPU)
		return false;
	actor = describe_task(resolver->source, record);
	head->task = op_collector_task(&recording->collector, &actor);
	head->counter = record->counter;
	head->cpu = record->cpu;
	head->parts = places.field || places.weight ? OP_LOG_HAS_DETAIL : 0;
	recording->collector.records[OP_LOG_SAMPLES].no_memory |= head->task == OP_NONE;
	return true;
}

static _always_inline_ bool have_one_source(const struct op_sample_record *a,
					    const struct op_sample_record *b)
{
#pragma GCC unroll 8
	for (size_t at = SOURCE_START; at < sizeof(*a); at += sizeof(u64)) {
		if (op_word_at(a, at) != op_word_at(b, at))
			return false;
	}
	return a->counter == b->counter && !((a->flags ^ b->flags) & OP_SAMPLE_TARGET);
}

/* They follow the frames. A record that is too short for them has zeros there. */
static _noinline_ void add_fields(struct op_buffer_source *source,
				  const struct op_sample_record *record)
{
	struct op_recording *recording = source->recording;
	const __u64 *end = &record->frames[record->nr_kernel];
	struct op_sample_fields fields = {};
	struct op_sample_detail detail;

	for (unsigned int groups = record->nr_groups; groups; groups--)
		end += 1 + OP_GROUP_COUNT(*end);
	if ((const char *)end + sizeof(fields) <= (const char *)record + record->header.size)
		memcpy(&fields, end, sizeof(fields));
	detail = op_field_values_detail(&source->fields, recording, source->places[record->counter],
					&fields, recording->events[record->counter].count);
	op_collector_add_detail(&recording->collector, &detail);
}

struct op_error *op_take_sample_records(void *context, struct op_records *rest)
{
	struct op_buffer_source *source = context;
	struct op_recording *recording = source->recording;
	struct resolver resolver = resolver_for(source, NULL);
	const struct op_sample_record *record, *previous = NULL;
	struct op_records records = *rest;
	struct op_log_sample described = {};

	while ((record = op_records_take_sample(&records))) {
		struct op_log_sample *head;
		u32 *pieces, *end;

		resolver.record = record;
		/* Records come in batches for each CPU, so most are of the task of the one before.
		 */
		if (!op_sample_record_is_whole(record) ||
		    !((previous && have_one_source(previous, record)) ||
		      describe_source(&resolver, &described))) {
			op_recording_lose(recording, OP_LOSS_MALFORMED, 1);
			continue;
		}
		previous = record;
		head = op_collector_begin_sample(&recording->collector, (s64)record->time, &pieces);
		if (!head)
			return op_error_no_memory();
		*head = described;
		head->flags = record->flags;
		if (record->flags & OP_SAMPLE_GUEST) {
			head->flags &= ~OP_SAMPLE_CUT;
			end = add_guest(&resolver, pieces);
		} else {
			end = add_stack(&resolver.cutter, record, OP_MEANING_PC, pieces);
		}
		if (resolver.error)
			break;
		op_collector_end_sample(&recording->collector, head, pieces, end);
		if (described.parts)
			add_fields(source, record);
		recording->run.taken++;
	}
	*rest = records;
	return resolver.error;
}

/* opcontrol marks itself as the target, but its own waits say nothing about the workload. */
static u32 flags_of_waiter(const struct op_buffer_source *source, u32 flags, u32 tgid)
{
	return tgid == source->launcher ? flags & ~OP_SAMPLE_TARGET : flags;
}

struct op_error *op_describe_actor(struct op_buffer_source *source,
				   const struct op_sample_record *record, bool starts_at_pc,
				   u32 *pieces, struct op_actor *ret)
{
	struct resolver resolver = resolver_for(source, record);
	u32 *end = add_stack(&resolver.cutter, record, starts_at_pc ? OP_MEANING_PC : 0, pieces);

	*ret = describe_task(source, record);
	ret->flags = flags_of_waiter(source, record->flags, record->tgid);
	ret->nr_pieces = (u32)(end - pieces);
	ret->pieces = pieces;
	return resolver.error;
}

static void show_to_triggers(struct op_buffer_source *source, const struct op_wait *wait)
{
	char comm[OP_COMM_SIZE + 1] = "";

	if (!op_triggers_want(&source->triggers, OP_ON_WAIT) || wait->state != OP_STATE_BLOCKED ||
	    source->recording->collector.is_provisional)
		return;
	op_triggers_note(
		&source->triggers,
		&(struct op_happening){ .kind = OP_ON_WAIT,
					.start = wait->end - (s64)wait->ns,
					.ns = (s64)wait->ns,
					.cpu = -1,
					.tid = wait->sleeper.tid,
					.text = memcpy(comm, wait->sleeper.comm, OP_COMM_SIZE),
					.is_under_way = wait->is_unfinished });
}

struct op_error *op_take_wait_record(void *context, const struct op_wait_record *record,
				     const struct op_sample_record *sleeper,
				     const struct op_sample_record *waker)
{
	struct op_buffer_source *source = context;
	u32 pieces[OP_MAX_DEPTH + 1], waker_pieces[OP_MAX_DEPTH + 1];
	struct op_actor cause;
	struct op_wait wait = { .state = record->state,
				.ns = record->sleep.ns,
				.weight = record->sleep.weight,
				.cpu = MIN(sleeper->cpu, OP_MAX_SAMPLE_CPU),
				.end = (s64)(sleeper->time - record->queued.ns),
				.is_unfinished = record->is_unfinished && !record->queued.ns,
				.waker = waker ? &cause : NULL };
	struct op_error *err = op_describe_actor(source, sleeper, false, pieces, &wait.sleeper);
	bool whole;

	err = err ?: waker ? op_describe_actor(source, waker, false, waker_pieces, &cause) : NULL;
	if (err)
		return err;
	show_to_triggers(source, &wait);
	whole = op_source_note_end(source, OP_RECORD_WAIT, sleeper->tid, sleeper->time) &&
		op_recording_add_wait(source->recording, &wait);
	wait.state = OP_STATE_RUNNABLE;
	wait.ns = record->queued.ns;
	wait.weight = record->queued.weight;
	wait.end = (s64)sleeper->time;
	wait.is_unfinished = record->is_unfinished;
	wait.waker = NULL;
	return whole && op_recording_add_wait(source->recording, &wait) ? NULL :
									  op_error_no_memory();
}

struct op_error *op_take_thread_record(void *context, const struct op_thread_record *record)
{
	struct op_buffer_source *source = context;
	struct op_actor thread = {
		.flags = flags_of_waiter(source, record->flags & OP_SAMPLE_TARGET, record->tgid),
		.tid = record->tid,
		.tgid = record->tgid,
		.comm = record->comm,
		.cgroup = cgroup_of(source, record->cgroup),
	};
	u64 ns[OP_NR_STATES];

	memcpy(ns, record->ns, sizeof(ns));
	return op_recording_add_thread(source->recording, &thread, ns) ? NULL :
									 op_error_no_memory();
}

struct op_error *op_take_stall_record(void *context, const struct op_stall_record *record)
{
	struct op_buffer_source *source = context;
	struct op_recording *recording = source->recording;
	struct op_stall_row stall = {
		.cpu = record->cpu,
		.irqs_off = record->irqs_off,
		.start_ns = MAX((s64)record->start - recording->collector.start_time, 0),
		.ns = (s64)record->ns,
		.uncertainty_ns = (s64)record->uncertainty_ns,
		.lost_ns = (s64)record->lost_ns
	};

	if (recording->collector.keeps_times)
		op_recording_add_stall(recording, &stall);
	if (!recording->collector.is_provisional)
		op_triggers_note(&source->triggers,
				 &(struct op_happening){ .kind = OP_ON_STALL,
							 .start = (s64)record->start,
							 .ns = stall.ns,
							 .cpu = record->cpu,
							 .tid = -1 });
	return op_source_note_end(source, OP_RECORD_STALL, op_stall_place(record),
				  record->start + record->ns) ?
		NULL :
		op_error_no_memory();
}
