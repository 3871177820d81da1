// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/spans.h"
#include "lib/collect/waits.h"

enum {
	CALL_COUNTS = OP_FIRST_SPAN_EVENT,
	CALL_SPANS,
	DEFERRED_SPANS
};

static void keep(struct op_recording *recording, int counter, const char *name, unsigned int sees)
{
	recording->events[counter] = (struct op_event_row){ .name = name,
							    .unit = OP_UNIT_NANOSECONDS,
							    .sees = OP_SEES_WAITS | sees,
							    .is_weighted = true };
	/* A call may be shorter than a microsecond, and samples are matched to it by their times.
	 */
	recording->collector.tick_ns = 1;
	recording->collector.keeps_times = true;
	recording->collector.keep |= OP_SEPARATE_THREAD | OP_SEPARATE_CPU;
}

void op_recording_keep_calls(struct op_recording *recording)
{
	keep(recording, CALL_COUNTS, "call-counts", OP_SEES_CALL_COUNTS);
	keep(recording, CALL_SPANS, "calls", OP_SEES_CALLS);
}

void op_recording_keep_requests(struct op_recording *recording)
{
	keep(recording, DEFERRED_SPANS, "deferred-work", OP_SEES_REQUESTS);
}

bool op_recording_keeps_calls(const struct op_recording *recording)
{
	return recording->events[CALL_COUNTS].name;
}

bool op_recording_keeps_spans(const struct op_recording *recording)
{
	return recording->events[CALL_SPANS].name || recording->events[DEFERRED_SPANS].name;
}

static bool add(struct op_recording *recording, const struct op_recorded_span *span,
		struct op_sample sample, struct op_sample_detail detail)
{
	static const u32 flags[OP_NR_SPAN_OUTCOMES] = {
		[OP_SPAN_UNFINISHED] = OP_WAIT_UNFINISHED, [OP_SPAN_MISSED] = OP_CALLS_MISSED
	};
	u32 piece;

	detail.weight = span->ns;
	detail.object_kind = span->kind;
	detail.object_name = span->name;
	sample.detail = &detail;
	sample.actor = op_actor_of_context(&span->owner);
	sample.actor.flags &= OP_CONTEXT_MASK | OP_SAMPLE_TARGET;
	sample.actor.flags |= flags[span->outcome];
	return op_actor_ensure_stack(recording, &sample.actor, &piece) &&
		op_collector_add(&recording->collector, &sample);
}

bool op_recording_add_call_counts(struct op_recording *recording,
				  const struct op_recorded_span *calls, u64 count, u64 longest)
{
	return add(recording, calls,
		   (struct op_sample){
			   .counter = CALL_COUNTS, .cpu = OP_LOG_NO_CPU, .copies = count - 1 },
		   (struct op_sample_detail){ .length = longest });
}

bool op_recording_add_span(struct op_recording *recording, const struct op_recorded_span *span,
			   u32 cpu, s64 end, const struct op_actor *requester)
{
	struct op_actor cause = requester ? op_actor_of_context(requester) : (struct op_actor){};
	u32 counter = strcmp(span->kind, OP_DEFERRED_KIND) ? CALL_SPANS : DEFERRED_SPANS;

	return add(recording, span,
		   (struct op_sample){ .counter = counter, .cpu = cpu, .time = end },
		   (struct op_sample_detail){ .cause = requester ? &cause : NULL });
}
