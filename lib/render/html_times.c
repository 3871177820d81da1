// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/contexts.h"
#include "lib/profile/timeline.h"
#include "lib/render/html_times.h"
#include "lib/render/json.h"
#include "lib/render/stalls.h"

#define NSEC_PER_USEC 1000

struct lists {
	json_t *points;
	json_t *spans;
	json_t *timeless;
	bool failed;
};

static void add(struct lists *lists, json_t *list, json_t *value)
{
	lists->failed |= json_array_append_new(list, value) != 0;
}

/* A million samples are a million short numbers this way. */
static void add_points(struct lists *lists, u32 row, const op_occurrences *occurrences)
{
	s64 last = 0;

	add(lists, lists->points, json_integer(row));
	add(lists, lists->points, json_integer((json_int_t)occurrences->count));
	op_array_for_each(at, occurrences) {
		add(lists, lists->points, json_integer(at->start / NSEC_PER_USEC - last));
		last = at->start / NSEC_PER_USEC;
	}
}

static void add_spans(struct lists *lists, u32 row, const op_occurrences *occurrences, u64 weight)
{
	op_array_for_each(at, occurrences) {
		add(lists, lists->spans, json_integer(row));
		add(lists, lists->spans, json_integer(at->start / NSEC_PER_USEC));
		add(lists, lists->spans, json_integer((at->end - at->start) / NSEC_PER_USEC));
		add(lists, lists->spans, json_real(at->weight / (double)MAX(weight, 1)));
	}
}

static json_t *list_stalls(struct op_profile *profile, struct lists *lists)
{
	json_t *list = json_array();
	op_stalls stalls = {};
	struct op_error *err = op_stalls_find(profile, &stalls);

	lists->failed |= err != NULL;
	for (size_t i = 0; !err && i < stalls.count; i++) {
		json_t *stall = op_stall_json(profile, &stalls.items[i]);

		json_object_del(stall, "stack");
		add(lists, list, stall);
	}
	op_error_destroy(err);
	free(stalls.items);
	return list;
}

json_t *op_page_timeline(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct op_slice slice = op_timeline_slice(profile);
	op_occurrences occurrences = {};
	json_t *timeline;
	struct lists lists;

	if (!session->times.count)
		return json_null();
	lists = (struct lists){ .points = json_array(),
				.spans = json_array(),
				.timeless = json_array() };
	for (u32 i = 0; !lists.failed && i < profile->selection.samples.count; i++) {
		const struct op_sample_row *row = &profile->selection.samples.items[i];
		struct op_slice life;

		lists.failed = !op_timeline_occurrences(profile, row, &occurrences);
		if (occurrences.count && occurrences.items->time == OP_NONE &&
		    !op_timeline_life(profile, row, &life))
			add(&lists, lists.timeless, json_integer(i));
		if (op_event_is_of_waits(
			    &session->events.items[session->samples.items[row->stored_row].event]))
			add_spans(&lists, i, &occurrences, op_sample_weight(row));
		else
			add_points(&lists, i, &occurrences);
	}
	free(occurrences.items);
	timeline = json_pack(
		"{sI sI sf so so so so so}", "from", (json_int_t)slice.from / NSEC_PER_USEC, "to",
		(json_int_t)slice.to / NSEC_PER_USEC + 1, "period",
		op_sample_spacing_ns(profile) / NSEC_PER_USEC, "stalls",
		list_stalls(profile, &lists), "markers", op_json_markers(profile), "points",
		lists.points, "spans", lists.spans, "timeless", lists.timeless);
	if (!lists.failed)
		return timeline;
	json_decref(timeline);
	return NULL;
}
