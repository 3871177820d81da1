// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/spans.h"
#include "lib/profile/timeline.h"
#include "lib/render/html_calls.h"
#include "lib/render/latency.h"

/* Appends to the list "within" of each call that the occurrence lies in. */
static bool add_occurrence(const struct op_call_tally *tally, json_t *calls, u32 row,
			   const struct op_occurrence *at)
{
	const struct op_profile *profile = tally->profile;
	u64 weight = op_sample_weight(&profile->selection.samples.items[row]);

	op_for_each_span_around(walk, profile, at->time)
	{
		const struct op_call_row *call = op_call_row_of(tally, walk.span);
		json_t *entry, *within;
		bool failed;

		if (!call)
			continue;
		within = json_object_get(
			json_array_get(calls, op_table_number(&tally->table, call)), "within");
		entry = json_pack("[IIIIf]", (json_int_t)row, (json_int_t)op_span_ns(walk.span),
				  (json_int_t)at->start / 1000, (json_int_t)at->end / 1000,
				  at->weight / (double)MAX(weight, 1));
		failed = json_array_extend(within, entry);
		json_decref(entry);
		if (failed)
			return false;
	}
	return true;
}

static bool add_calls(struct op_call_tally *tally, json_t *calls)
{
	const struct op_profile *profile = tally->profile;
	op_occurrences occurrences = {};
	bool whole = true;

	for (u32 i = 0; whole && i < tally->table.count; i++) {
		json_t *call = op_latency_json(op_table_at(&tally->table, i));

		whole = !(json_object_set_new(call, "within", json_array()) |
			  json_array_append_new(calls, call));
	}
	for (u32 i = 0; whole && i < profile->selection.samples.count; i++) {
		whole = op_timeline_occurrences(profile, &profile->selection.samples.items[i],
						&occurrences);
		op_array_for_each(at, &occurrences)
			whole = whole &&
				(at->time == OP_NONE || add_occurrence(tally, calls, i, at));
	}
	free(occurrences.items);
	return whole;
}

json_t *op_page_calls(struct op_profile *profile)
{
	_cleanup_call_tally_ struct op_call_tally tally = { .profile = profile };
	json_t *calls = json_array();
	struct op_error *err;

	if (!profile->selection.calls.count || !op_calls_can_be_counted(profile->query))
		return calls;
	err = op_call_tally_fill(&tally);
	if (!err && add_calls(&tally, calls))
		return calls;
	op_error_destroy(err);
	json_decref(calls);
	return NULL;
}
