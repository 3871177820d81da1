// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/profile/spans.h"

/* A task's spans move with its thread. The others stay on their CPU. */
static u64 owner_of(const struct op_session *session, const struct op_time_row *time,
		    enum op_context context)
{
	const struct op_sample_row *row = &session->samples.items[time->sample];

	return (u64)op_sample_run(session, row) << 34 | (u64)context << 32 |
		(context == OP_CONTEXT_TASK ? session->tasks.items[row->task].tid : time->cpu);
}

static int compare_spans(const void *left, const void *right, void *context _unused_)
{
	const struct op_span *a = left, *b = right;

	return COMPARE(a->owner, b->owner)  ?:
		COMPARE(a->start, b->start) ?:
					      COMPARE(b->end, a->end);
}

bool op_spans_index(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct op_span *all;

	if (!op_session_sees(session, OP_SEES_CALLS | OP_SEES_REQUESTS))
		return true;
	op_array_for_each(time, &session->times) {
		const struct op_sample_row *row = &session->samples.items[time->sample];
		struct op_span span = { .row = time->sample };

		if (!op_row_sees(profile, row, OP_SEES_CALLS | OP_SEES_REQUESTS) ||
		    !op_span_object(profile, row) || time->time_ns < 0 || time->weight > INT64_MAX)
			continue;
		span.owner = owner_of(session, time, row->flags & OP_CONTEXT_MASK);
		span.start = time->time_ns - (s64)time->weight;
		span.end = time->time_ns;
		if (!op_array_push(&profile->spans.all, span))
			return false;
	}
	op_array_sort(&profile->spans.all, compare_spans, NULL);
	all = profile->spans.all.items;
	for (u32 i = 0; i < profile->spans.all.count; i++) {
		u32 outer = i && all[i - 1].owner == all[i].owner ? i - 1 : OP_NONE;

		while (outer != OP_NONE && all[outer].end < all[i].end)
			outer = all[outer].outer;
		all[i].outer = outer;
	}
	return true;
}

static const struct op_span *span_at(const struct op_profile *profile, u32 index, s64 time)
{
	const struct op_span *all = profile->spans.all.items;

	while (index != OP_NONE && all[index].end < time)
		index = all[index].outer;
	return index == OP_NONE ? NULL : &all[index];
}

static const struct op_span *innermost(const struct op_span_walk *walk)
{
	const struct op_profile *profile = walk->profile;
	const struct op_span *all = profile->spans.all.items;
	u64 owner = owner_of(&profile->session, walk->time, walk->context);
	size_t low = 0, high = profile->spans.all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].owner < owner ||
		    (all[middle].owner == owner && all[middle].start < walk->time->time_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low && all[low - 1].owner == owner ? span_at(profile, low - 1, walk->time->time_ns) :
						    NULL;
}

static void leave_empty_contexts(struct op_span_walk *walk)
{
	const struct op_session *session = &walk->profile->session;
	u32 tid = session->tasks.items[session->samples.items[walk->time->sample].task].tid;

	while (!walk->span &&
	       (walk->context == OP_CONTEXT_HARDIRQ || walk->context == OP_CONTEXT_SOFTIRQ)) {
		if (walk->context == OP_CONTEXT_HARDIRQ)
			walk->context = OP_CONTEXT_SOFTIRQ;
		else
			walk->context = tid ? OP_CONTEXT_TASK : OP_CONTEXT_IDLE;
		walk->span = innermost(walk);
	}
}

struct op_span_walk op_span_walk_begin(const struct op_profile *profile, u32 time)
{
	struct op_span_walk walk = { .profile = profile,
				     .time = &profile->session.times.items[time] };

	walk.context = profile->session.samples.items[walk.time->sample].flags & OP_CONTEXT_MASK;
	walk.span = innermost(&walk);
	leave_empty_contexts(&walk);
	return walk;
}

void op_span_walk_next(struct op_span_walk *walk)
{
	walk->span = span_at(walk->profile, walk->span->outer, walk->time->time_ns);
	leave_empty_contexts(walk);
}

static bool is_asked_for(const struct op_query *query, const char *name)
{
	return !query->during || op_list_fits(query->during, name);
}

/* Sets a flag for each object that is a call of the query. */
static struct op_error *choose_calls(const struct op_profile *profile, bool *chosen)
{
	const struct op_query *query = profile->query;
	struct op_suggestions near = { .wanted = query->during };
	bool any = !query->during || op_query_has(query, OP_REPORT_MAY_BE_EMPTY);

	op_array_for_each(object, &profile->session.objects) {
		if (strcmp(object->kind, OP_SYSCALL_KIND) != 0 &&
		    strcmp(object->kind, OP_FUNCTION_KIND) != 0)
			continue;
		if (is_asked_for(query, object->name))
			any = chosen[object - profile->session.objects.items] = true;
		else
			op_suggestions_offer(&near, object->name);
	}
	if (any)
		return NULL;
	return op_error_hint(
		op_suggestions_hint(&near,
				    op_error_new("no call of '%s' was timed", query->during)),
		"'opreport --calls -t 0' lists the calls");
}

struct op_error *op_spans_filter(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	const struct op_query *query = profile->query;
	struct op_spans *spans = &profile->spans;
	struct op_error *err;

	if (!op_session_sees(session, OP_SEES_CALLS))
		return op_query_filters_calls(query) || op_query_has(query, OP_REPORT_OF_CALLS) ?
			op_error_hint(
				op_error_new("%s has no calls", op_profile_last_run(profile)->path),
				"record with 'opcontrol --run --calls=syscalls', or --calls=FUNCTION") :
			NULL;
	spans->is_asked_for = calloc(session->objects.count + 1, sizeof(bool));
	err = spans->is_asked_for ? choose_calls(profile, spans->is_asked_for) :
				    op_error_no_memory();
	if (err || !op_query_filters_calls(query))
		return err;
	spans->passes = calloc(session->times.count + 1, sizeof(bool));
	for (u32 i = 0; spans->passes && i < session->times.count; i++) {
		op_for_each_span_around(walk, profile, i)
		{
			const struct op_object_row *call =
				op_span_object(profile, op_span_row(profile, walk.span));

			spans->passes[i] |= spans->is_asked_for[call - session->objects.items] &&
				op_span_ns(walk.span) > (u64)query->slower_than;
		}
	}
	return spans->passes ? NULL : op_error_no_memory();
}
