// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/requests.h"
#include "lib/profile/spans.h"

/* The part of a row that lies in the spans of another. */
struct part {
	struct {
		u32 row;
		u32 span_row;
	} key;
};

struct serving_task {
	struct {
		u32 task;
		u32 requester; /* or OP_NONE */
	} key;
	u32 index; /* plus one */
};

struct joined_frame {
	struct {
		u32 frame;
		u32 root;
	} key;
	u32 index; /* plus one */
};

/* What the times of a row add up to. */
struct sums {
	u64 weight;
	u64 heaviest;
	u32 times;
};

struct assigner {
	struct op_profile *profile;
	struct op_table tasks;
	struct op_table frames;
	bool no_memory;
};

/* The functions that run each kind of deferred work. Kernels inline some of them. */
static const char *runners_of(const char *kind)
{
	if (!strcmp(kind, OP_DEFERRED_WORK))
		return "process_one_work process_scheduled_works worker_thread rescuer_thread";
	if (!strcmp(kind, OP_DEFERRED_TIMER))
		return "call_timer_fn run_timers run_timer_base run_timer_softirq hrtimer_run_queues";
	return "bio_endio blk_update_request blk_mq_end_request_batch";
}

static bool is_kernel_function(const struct op_profile *profile, u32 frame, const char *patterns)
{
	const struct op_function *function = op_frame_function(profile, frame);

	return function->symbol.name &&
		op_function_image(profile, function)->row.kind == OP_IMAGE_KERNEL &&
		op_function_fits(function->symbol.name, patterns);
}

static u32 without_probe(const struct op_profile *profile, u32 frame)
{
	for (; frame != OP_NONE; frame = op_frame_caller(profile, frame)) {
		const struct op_profile_image *image =
			op_function_image(profile, op_frame_function(profile, frame));

		if (!(image->row.kind == OP_IMAGE_MODULE && !strcmp(image->name, "oprofile")) &&
		    !is_kernel_function(profile, frame, "traceiter_*"))
			break;
	}
	return frame;
}

/* Returns the stack from @frame to the innermost runner, and on from @root; or OP_NONE. */
static u32 join(struct assigner *assigner, u32 frame, u32 root, const char *runners)
{
	struct op_profile *profile = assigner->profile;
	struct joined_frame *known, wanted = { .key = { frame, root } };
	struct op_named_frame copy;

	if (frame == OP_NONE)
		return OP_NONE;
	known = op_table_find(&assigner->frames, &wanted.key);
	if (known)
		return known->index - 1;
	copy = profile->frames.items[frame];
	copy.caller = is_kernel_function(profile, frame, runners) ?
		root :
		join(assigner, copy.caller, root, runners);
	known = op_table_get(&assigner->frames, &wanted.key);
	if (!known || (copy.caller != OP_NONE && !op_array_push(&profile->frames, copy))) {
		assigner->no_memory = true;
		return OP_NONE;
	}
	known->index = copy.caller == OP_NONE ? 0 : (u32)profile->frames.count;
	return known->index - 1;
}

static u32 serving_task(struct assigner *assigner, u32 task, u32 requester)
{
	struct op_session *session = &assigner->profile->session;
	struct serving_task *known = op_table_get(&assigner->tasks, (u32[]){ task, requester });
	struct op_task_row row = session->tasks.items[task];

	row.is_target = requester != OP_NONE && session->tasks.items[requester].is_target;
	row.requester =
		requester == OP_NONE ? OP_UNKNOWN_NAME : session->tasks.items[requester].command;
	if (known && !known->index && op_array_push(&session->tasks, row))
		known->index = (u32)session->tasks.count;
	assigner->no_memory |= !known || !known->index;
	return assigner->no_memory ? task : known->index - 1;
}

static void add_row(struct assigner *assigner, const struct part *part)
{
	struct op_profile *profile = assigner->profile;
	struct op_session *session = &profile->session;
	const struct op_sample_row *span = &session->samples.items[part->key.span_row];
	struct op_sample_row row = session->samples.items[part->key.row];
	const struct op_detail_row *request = &session->details.items[span->detail];
	u32 root = without_probe(profile, request->cause_frame), frame = OP_NONE;

	if (root != OP_NONE)
		frame = join(assigner, row.frame, root,
			     runners_of(op_span_object(profile, span)->name));
	row.frame = frame == OP_NONE ? row.frame : frame;
	row.task = serving_task(assigner, row.task, request->cause_task);
	if (row.detail != OP_NONE) {
		assigner->no_memory |=
			!op_array_push(&session->details, session->details.items[row.detail]);
		row.detail = (u32)session->details.count - 1;
	}
	assigner->no_memory |= !op_array_push(&session->samples, row);
}

/* What interrupts deferred work is not the requester's doing. */
static const struct op_span *deferred_work_at(const struct op_profile *profile, u32 time)
{
	const struct op_session *session = &profile->session;
	const struct op_sample_row *row =
		&session->samples.items[session->times.items[time].sample];

	if (op_event_is_of_spans(&session->events.items[row->event]))
		return NULL;
	op_for_each_span_around(walk, profile, time)
	{
		if (walk.context != (row->flags & OP_CONTEXT_MASK))
			break;
		if (op_row_sees(profile, op_span_row(profile, walk.span), OP_SEES_REQUESTS))
			return walk.span;
	}
	return NULL;
}

static void move_times(struct assigner *assigner, struct op_table *parts)
{
	struct op_session *session = &assigner->profile->session;
	u32 first = (u32)session->samples.count;

	for (u32 i = 0; !assigner->no_memory && i < session->times.count; i++) {
		const struct op_span *span = deferred_work_at(assigner->profile, i);
		u32 known = parts->count, *sample = &session->times.items[i].sample;
		const struct part *part;

		if (!span)
			continue;
		part = op_table_get(parts, (u32[]){ *sample, span->row });
		assigner->no_memory |= !part;
		if (part && parts->count > known)
			add_row(assigner, part);
		if (!assigner->no_memory)
			*sample = first + op_table_number(parts, part);
	}
}

/* Each part is still a copy of its whole row. It takes the amounts of its times from that. */
static void divide_amounts(struct op_session *session, const struct op_table *parts,
			   const struct sums *sums)
{
	struct op_sample_row *rows = session->samples.items;
	u32 first = (u32)session->samples.count - parts->count;

	for (u32 i = first; i < session->samples.count; i++) {
		u32 from = ((const struct part *)op_table_at(parts, i - first))->key.row;
		double share = (double)sums[i].weight / (double)MAX(rows[i].weight, 1);

		rows[i].count = MIN((u64)MAX(llround(share * (double)rows[i].count), sums[i].times),
				    rows[from].count);
		rows[i].weight = MIN(sums[i].weight, rows[from].weight);
		rows[from].count -= rows[i].count;
		rows[from].weight -= rows[i].weight;
	}
	for (u32 i = 0; i < session->samples.count; i++) {
		if (sums[i].times && rows[i].detail != OP_NONE) {
			u64 *longest = &session->details.items[rows[i].detail].longest;

			*longest = MIN(*longest, sums[i].heaviest);
		}
	}
}

static bool drop_emptied_rows(struct op_profile *profile, const struct op_table *parts,
			      const struct sums *sums)
{
	struct op_session *session = &profile->session;
	_cleanup_free_ u32 *moved = calloc(session->samples.count + 1, sizeof(u32));
	u32 kept = 0;

	if (!moved)
		return false;
	for (u32 i = 0; i < parts->count; i++) {
		u32 from = ((const struct part *)op_table_at(parts, i))->key.row;

		moved[from] = sums[from].times ? 0 : OP_NONE;
	}
	for (u32 i = 0; i < session->samples.count; i++) {
		if (moved[i] == OP_NONE)
			continue;
		moved[i] = kept;
		session->samples.items[kept++] = session->samples.items[i];
	}
	session->samples.count = kept;
	op_array_for_each(time, &session->times)
		time->sample = moved[time->sample];
	op_array_for_each(span, &profile->spans.all)
		span->row = moved[span->row];
	return true;
}

bool op_requests_assign(struct op_profile *profile)
{
	struct assigner assigner = { profile, OP_TABLE(struct serving_task),
				     OP_TABLE(struct joined_frame), false };
	_cleanup_table_ struct op_table parts = OP_TABLE(struct part);
	struct op_session *session = &profile->session;
	_cleanup_free_ struct sums *sums = NULL;

	if (!op_session_sees(session, OP_SEES_REQUESTS) ||
	    op_query_has(profile->query, OP_REPORT_STORED_WAITS))
		return true;
	move_times(&assigner, &parts);
	op_table_clear(&assigner.tasks);
	op_table_clear(&assigner.frames);
	sums = calloc(session->samples.count + 1, sizeof(*sums));
	if (assigner.no_memory || !sums)
		return false;
	op_array_for_each(time, &session->times) {
		sums[time->sample].weight += time->weight;
		sums[time->sample].heaviest = MAX(sums[time->sample].heaviest, time->weight);
		sums[time->sample].times++;
	}
	divide_amounts(session, &parts, sums);
	return drop_emptied_rows(profile, &parts, sums);
}

const char *op_requester_text(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const char *requester = profile->session.tasks.items[sample->task].requester;

	if (requester || (sample->flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
		return requester ?: "-";
	/* Work that was under way at the start has no span. */
	op_for_each_frame(frame, profile, sample) {
		u32 caller = op_frame_caller(profile, frame);

		if (caller != OP_NONE &&
		    is_kernel_function(profile, caller, "process_one_work process_scheduled_works"))
			return OP_UNKNOWN_NAME;
	}
	return "-";
}
