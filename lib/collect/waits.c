// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/waits.h"

enum {
	WHOLE_WAITS = OP_MAX_COUNTERS,
	SAMPLED_WAITS,
	THREAD_TOTALS
};

void op_recording_keep_waits(struct op_recording *recording)
{
	const struct op_event_row event = { .unit = OP_UNIT_NANOSECONDS,
					    .sees = OP_SEES_WAITS | OP_SEES_STACKS,
					    .is_weighted = true };
	struct op_event_row *events = recording->events;

	events[WHOLE_WAITS] = events[SAMPLED_WAITS] = events[THREAD_TOTALS] = event;
	events[WHOLE_WAITS].name = "wall-time";
	events[SAMPLED_WAITS].name = "short-waits";
	events[SAMPLED_WAITS].sees |= OP_SEES_SOME_WAITS;
	/* They would reach back beyond the window of a flight recorder. */
	events[THREAD_TOTALS].name = recording->run.keep_ns ? NULL : "thread-totals";
	events[THREAD_TOTALS].sees = OP_SEES_WAITS | OP_SEES_TOTALS;
}

bool op_recording_keeps_waits(const struct op_recording *recording)
{
	return recording->events[WHOLE_WAITS].name;
}

bool op_actor_ensure_stack(struct op_recording *recording, struct op_actor *actor, u32 *piece)
{
	struct op_frame unknown = {};

	if (actor->nr_pieces)
		return true;
	unknown.image = op_image_special(&recording->images, OP_IMAGE_UNKNOWN);
	*piece = unknown.image ? op_collector_piece(&recording->collector, &unknown, 1) : OP_NONE;
	actor->pieces = piece;
	actor->nr_pieces = 1;
	return *piece != OP_NONE;
}

static bool add(struct op_recording *recording, struct op_sample sample)
{
	u32 piece;

	return op_actor_ensure_stack(recording, &sample.actor, &piece) &&
		op_collector_add(&recording->collector, &sample);
}

struct op_actor op_actor_of_context(const struct op_actor *actor)
{
	static const char names[OP_NR_CONTEXTS][OP_COMM_SIZE] = { "", "[softirq]", "[hardirq]",
								  "[idle]" };
	enum op_context context = actor->flags & OP_CONTEXT_MASK;

	if (context == OP_CONTEXT_TASK)
		return *actor;
	return (struct op_actor){ .flags = actor->flags & (OP_CONTEXT_MASK | OP_SAMPLE_CUT),
				  .nr_pieces = actor->nr_pieces,
				  .pieces = actor->pieces,
				  .comm = names[context] };
}

bool op_recording_add_wait(struct op_recording *recording, const struct op_wait *wait)
{
	struct op_actor waker =
		wait->waker ? op_actor_of_context(wait->waker) : (struct op_actor){};
	struct op_sample_detail detail = { .weight = wait->weight,
					   .length = wait->ns,
					   .state = wait->state,
					   .cause = wait->waker ? &waker : NULL };
	struct op_sample sample = { .counter =
					    wait->weight == wait->ns ? WHOLE_WAITS : SAMPLED_WAITS,
				    .cpu = wait->cpu,
				    .time = wait->end,
				    .actor = wait->sleeper,
				    .detail = &detail };

	if (!wait->weight || !wait->ns)
		return true;
	sample.actor.flags &= OP_SAMPLE_TARGET | OP_SAMPLE_CUT;
	sample.actor.flags |= wait->is_unfinished ? OP_WAIT_UNFINISHED : 0;
	return add(recording, sample);
}

bool op_recording_add_thread(struct op_recording *recording, const struct op_actor *thread,
			     const u64 ns[OP_NR_STATES])
{
	struct op_sample_detail detail = {};
	struct op_sample sample = {
		.counter = THREAD_TOTALS, .cpu = OP_LOG_NO_CPU, .actor = *thread, .detail = &detail
	};

	for (detail.state = 0; detail.state < OP_NR_STATES; detail.state++) {
		detail.weight = ns[detail.state];
		if (detail.weight && recording->events[THREAD_TOTALS].name &&
		    !add(recording, sample))
			return false;
	}
	return true;
}
