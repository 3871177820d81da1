// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/contexts.h"
#include "lib/profile/timeline.h"
#include "lib/render/html_times.h"
#include "lib/render/json.h"
#include "lib/render/numbers.h"
#include "lib/render/stalls.h"

#define NSEC_PER_USEC 1000

/* A million samples are a million short numbers this way. */
static void add_points(struct op_numbers *points, u32 row, const op_occurrences *occurrences)
{
	s64 last = 0;

	op_numbers_add(points, row);
	op_numbers_add(points, (s64)occurrences->count);
	op_array_for_each(at, occurrences) {
		op_numbers_add(points, at->start / NSEC_PER_USEC - last);
		last = at->start / NSEC_PER_USEC;
	}
}

static void add_spans(struct op_numbers *spans, u32 row, const op_occurrences *occurrences,
		      u64 weight)
{
	op_array_for_each(at, occurrences) {
		op_numbers_add(spans, row);
		op_numbers_add(spans, at->start / NSEC_PER_USEC);
		op_numbers_add(spans, (at->end - at->start) / NSEC_PER_USEC);
		op_numbers_add_real(spans, at->weight / (double)MAX(weight, 1));
	}
}

bool op_page_write_times(const struct op_profile *profile, FILE *out)
{
	const struct op_session *session = &profile->session;
	struct op_numbers points = {}, spans = {}, timeless = {};
	op_occurrences occurrences = {};
	bool whole = true;

	for (u32 i = 0; whole && i < profile->selection.samples.count; i++) {
		const struct op_sample_row *row = &profile->selection.samples.items[i];
		struct op_slice life;

		whole = op_timeline_occurrences(profile, row, &occurrences);
		if (occurrences.count && occurrences.items->time == OP_NONE &&
		    !op_timeline_life(profile, row, &life))
			op_numbers_add(&timeless, i);
		if (op_event_is_of_waits(
			    &session->events.items[session->samples.items[row->stored_row].event]))
			add_spans(&spans, i, &occurrences, op_sample_weight(row));
		else
			add_points(&points, i, &occurrences);
	}
	free(occurrences.items);
	whole &= op_numbers_write(&points, "points", out);
	whole &= op_numbers_write(&spans, "spans", out);
	return op_numbers_write(&timeless, "timeless", out) && whole;
}

static json_t *list_stalls(struct op_profile *profile)
{
	json_t *list = json_array();
	op_stalls stalls = {};
	struct op_error *err = op_stalls_find(profile, &stalls);

	profile->no_memory |= err != NULL;
	for (size_t i = 0; !err && i < stalls.count; i++) {
		json_t *stall = op_stall_json(profile, &stalls.items[i]);

		json_object_del(stall, "stack");
		profile->no_memory |= json_array_append_new(list, stall) != 0;
	}
	op_error_destroy(err);
	free(stalls.items);
	return list;
}

json_t *op_page_timeline(struct op_profile *profile)
{
	struct op_slice slice = op_timeline_slice(profile);

	if (!profile->session.times.count)
		return json_null();
	return json_pack("{sI sI sf so so}", "from", (json_int_t)slice.from / NSEC_PER_USEC, "to",
			 (json_int_t)slice.to / NSEC_PER_USEC + 1, "period",
			 op_sample_spacing_ns(profile) / NSEC_PER_USEC, "stalls",
			 list_stalls(profile), "markers", op_json_markers(profile));
}
