// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/samples.h"
#include "lib/collect/placeholder.h"
#include "lib/collect/waits.h"
#include "lib/driver/decoder.h"

/* A record describes its task from here up to its frames. */
#define TASK_START offsetof(struct op_sample_record, tid)
#define TASK_WORDS ((sizeof(struct op_sample_record) - TASK_START) / sizeof(u64))

/*
 * The meaning of a piece of a stack, for the memo. Above these bits is the cookie, or for the
 * kernel the epoch.
 */
#define IN_KERNEL 0x40
#define HAS_PC 0x20 /* its first address is the sampled one, and no return address */
#define COUNT_MASK 0x1f
#define OWNER_SHIFT 8

struct resolver {
	struct op_buffer_source *source;
	const struct op_sample_record *record;
	struct op_error *error;
};

static struct op_frame resolve(struct resolver *resolver, u64 meaning, u64 address)
{
	const struct op_sample_record *record = resolver->record;
	struct op_buffer_source *source = resolver->source;
	struct op_frame frame = { .address = address };

	if (!(meaning & IN_KERNEL))
		frame.image =
			op_user_map_find(&source->user, OP_GROUP_COOKIE(meaning), record->tgid);
	else if (!op_kernel_map_find_core(&source->kernel.map, address, &frame))
		resolver->error = op_kernel_watch_resolve(
			&source->kernel, address, (struct op_moment){ record->epoch, record->time },
			&frame);
	return frame;
}

/* Returns the piece's number, and remembers it in @entry if it will hold. */
static _noinline_ u32 resolve_piece(struct resolver *resolver, u64 meaning, const __u64 *words,
				    struct op_memo_entry *entry)
{
	struct op_collector *collector = &resolver->source->recording->collector;
	struct op_frame frames[OP_PIECE_FRAMES];
	u32 count = meaning & COUNT_MASK, piece;
	bool may_change = false; /* another sample with the same words could be in other code */

	for (u32 i = 0; i < count && !resolver->error; i++) {
		/* A return address may lie past the end of the function that made the call. */
		frames[i] = resolve(resolver, meaning, words[i] - (i || !(meaning & HAS_PC)));
		if (!frames[i].image)
			resolver->error = resolver->error ?: op_error_no_memory();
		else if (frames[i].image->process ||
			 frames[i].image->row.kind == OP_IMAGE_KERNEL_DYNAMIC)
			may_change = true;
	}
	piece = resolver->error ? OP_NONE : op_collector_piece(collector, frames, count);
	if (piece == OP_NONE)
		resolver->error = resolver->error ?: op_error_no_memory();
	else if (!may_change)
		op_memo_store(collector->memo, entry, meaning, words, count, piece);
	return piece;
}

static _always_inline_ u32 number_of_piece(struct resolver *resolver, struct op_memo *memo,
					   u64 meaning, const __u64 *words, u32 count)
{
	struct op_memo_entry *entry;

	if (op_memo_find(memo, meaning | count, words, count, &entry))
		return entry->value;
	return resolve_piece(resolver, meaning | count, words, entry);
}

/* Each of the next three stores numbers of pieces, and returns their end. */
static _always_inline_ u32 *add_addresses(struct resolver *resolver, struct op_memo *memo,
					  u64 meaning, const __u64 *words, u32 count, u32 *pieces)
{
	u32 first = op_first_piece_length(count);
	const __u64 *end = words + count;

	/* Without stacks, every sample is like this. A constant length halves the look-up. */
	if (count == 1) {
		*pieces = number_of_piece(resolver, memo, meaning, words, 1);
		return pieces + 1;
	}
	*pieces++ = number_of_piece(resolver, memo, meaning, words, first);
	for (words += first; words < end; words += OP_PIECE_FRAMES)
		*pieces++ =
			number_of_piece(resolver, memo, meaning & ~HAS_PC, words, OP_PIECE_FRAMES);
	return pieces;
}

static _always_inline_ u32 *add_stack(struct resolver *resolver, struct op_memo *memo, u64 kind,
				      u32 *pieces)
{
	const struct op_sample_record *record = resolver->record;
	const __u64 *group = &record->frames[record->nr_kernel];

	if (record->nr_kernel) {
		pieces = add_addresses(resolver, memo,
				       (u64)record->epoch << OWNER_SHIFT | IN_KERNEL | kind,
				       record->frames, record->nr_kernel, pieces);
		kind = 0;
	}
	for (unsigned int groups = record->nr_groups; groups; groups--, kind = 0) {
		u32 count = OP_GROUP_COUNT(*group);

		pieces = add_addresses(resolver, memo, (*group - count) | kind, group + 1, count,
				       pieces);
		group += 1 + count;
	}
	return pieces;
}

/* The frames of such a sample are KVM's, which only took the interrupt. */
static u32 *add_guest(struct resolver *resolver, u32 *pieces)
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

static _noinline_ u32 resolve_task(struct op_buffer_source *source,
				   const struct op_sample_record *record)
{
	struct op_collector *collector = &source->recording->collector;
	struct op_actor actor = describe_task(source, record);
	u32 task = op_collector_task(collector, &actor);

	if (task != OP_NONE)
		op_memo_store(collector->memo, &source->last_task, record->flags & OP_SAMPLE_TARGET,
			      (const char *)record + TASK_START, TASK_WORDS, task);
	return task;
}

/* Records come in batches for each CPU, so most are of the same task as the one before. */
static _always_inline_ u32 number_of_task(struct op_buffer_source *source, struct op_memo *memo,
					  const struct op_sample_record *record)
{
	if (op_memo_entry_is(memo, &source->last_task, record->flags & OP_SAMPLE_TARGET,
			     (const char *)record + TASK_START, TASK_WORDS))
		return source->last_task.value;
	return resolve_task(source, record);
}

struct op_error *op_take_sample_record(void *context, const struct op_sample_record *record)
{
	struct op_buffer_source *source = context;
	struct resolver resolver = { .source = source, .record = record };
	struct op_recording *recording = source->recording;
	struct op_memo *memo = recording->collector.memo;
	struct op_log_sample head = {};
	u32 *pieces, *end;

	if (!op_sample_record_is_whole(record) || !recording->events[record->counter].name ||
	    record->cpu > OP_MAX_SAMPLE_CPU) {
		op_recording_lose(recording, OP_LOSS_MALFORMED, 1);
		return NULL;
	}
	pieces = op_collector_begin_sample(&recording->collector, (s64)record->time);
	head.task = number_of_task(source, memo, record);
	if (!pieces || head.task == OP_NONE)
		return op_error_no_memory();
	head.counter = record->counter;
	head.cpu = record->cpu;
	head.flags = record->flags;
	if (record->flags & OP_SAMPLE_GUEST) {
		head.flags &= ~OP_SAMPLE_CUT;
		end = add_guest(&resolver, pieces);
	} else {
		end = add_stack(&resolver, memo, HAS_PC, pieces);
	}
	if (resolver.error)
		return resolver.error;
	op_collector_end_sample(&recording->collector, head, pieces, end);
	recording->run.taken++;
	return NULL;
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
	struct resolver resolver = { .source = source, .record = record };
	u32 *end = add_stack(&resolver, source->recording->collector.memo,
			     starts_at_pc ? HAS_PC : 0, pieces);

	*ret = describe_task(source, record);
	ret->flags = flags_of_waiter(source, record->flags, record->tgid);
	ret->nr_pieces = (u32)(end - pieces);
	ret->pieces = pieces;
	return resolver.error;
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
	whole = op_recording_add_wait(source->recording, &wait);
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
