// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/timeline.h"
#include "lib/profile/warnings.h"

#define MAX_INTERVALS 100000
/* Unless it is given, the interval is the largest power of ten that makes this many. */
#define MIN_INTERVALS 10
/* A damaged session's times must not make sums overflow. This is 73 years. */
#define MAX_TIME (INT64_MAX / 4)

/* A daemon that is stopped and started again has times beyond its duration. */
static void place_runs(struct op_profile *profile)
{
	struct op_session *session = &profile->session;
	s64 *starts = profile->timeline.run_starts;

	for (size_t i = 0; i < session->runs.count; i++)
		starts[i + 1] = session->runs.items[i].duration_ns;
	op_array_for_each(time, &session->times) {
		s64 *length =
			&starts[op_sample_run(session, &session->samples.items[time->sample]) + 1];

		time->time_ns = MIN(MAX(time->time_ns, 0), MAX_TIME);
		*length = MAX(*length, time->time_ns + 1);
	}
	for (size_t i = 0; i < session->runs.count; i++)
		starts[i + 1] = MIN(starts[i] + MIN(starts[i + 1], MAX_TIME), MAX_TIME);
	profile->timeline.length = starts[session->runs.count];
}

static void index_times(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct op_timeline *timeline = &profile->timeline;

	op_array_for_each(time, &session->times)
		timeline->firsts[time->sample + 2]++;
	for (size_t i = 0; i < session->samples.count; i++)
		timeline->firsts[i + 2] += timeline->firsts[i + 1];
	for (size_t i = 0; i < session->times.count; i++)
		timeline->order[timeline->firsts[session->times.items[i].sample + 1]++] = (u32)i;
}

/* From the first to the last moment in which a thread was seen. */
struct life {
	struct {
		u32 run;
		u32 tid;
	} key;
	struct op_slice seen; /* since the start of the run */
};

static struct life life_of(const struct op_session *session, u32 sample)
{
	return (struct life){
		.key = { op_sample_run(session, &session->samples.items[sample]),
			 session->tasks.items[session->samples.items[sample].task].tid }
	};
}

static s64 length_of(const struct op_event_row *event, const struct op_time_row *time)
{
	return op_event_is_of_waits(event) && !op_event_is_of_memory(event) ?
		(s64)MIN(time->weight, (u64)time->time_ns) :
		0;
}

static bool find_lives(struct op_profile *profile)
{
	const struct op_session *session = &profile->session;
	struct op_timeline *timeline = &profile->timeline;

	timeline->lives = OP_TABLE(struct life);
	for (u32 i = 0; i < session->samples.count; i++) {
		const struct op_event_row *event =
			&session->events.items[session->samples.items[i].event];
		struct life *life, wanted = life_of(session, i);

		if (op_event_is_of_waits(event) &&
		    (!op_event_is_of_states(event) || (event->sees & OP_SEES_TOTALS)))
			continue;
		life = op_table_get(&timeline->lives, &wanted.key);
		if (!life)
			return false;
		for (u32 at = timeline->firsts[i]; at < timeline->firsts[i + 1]; at++) {
			const struct op_time_row *time = &session->times.items[timeline->order[at]];
			s64 start = time->time_ns - length_of(event, time);

			life->seen.from = life->seen.to ? MIN(life->seen.from, start) : start;
			life->seen.to = MAX(life->seen.to, time->time_ns + 1);
		}
	}
	return true;
}

bool op_timeline_life(const struct op_profile *profile, const struct op_sample_row *row,
		      struct op_slice *ret)
{
	struct life wanted = life_of(&profile->session, row->stored_row);
	const struct life *life = op_table_find(&profile->timeline.lives, &wanted.key);
	const s64 *run = &profile->timeline.run_starts[wanted.key.run];

	*ret = life && life->seen.to ?
		(struct op_slice){ run[0] + life->seen.from, run[0] + life->seen.to } :
		(struct op_slice){ run[0], run[1] };
	return life && life->seen.to;
}

struct op_slice op_timeline_slice(const struct op_profile *profile)
{
	struct op_slice slice = profile->query->slice;
	s64 length = profile->timeline.length;

	if (slice.from < 0)
		slice.from = MAX(length + slice.from, 0);
	return (struct op_slice){ MIN(slice.from, length), MIN(slice.to ?: length, length) };
}

s64 op_marker_time(const struct op_profile *profile, const struct op_marker_row *marker)
{
	s64 start = 0;

	for (u32 i = 0; i < marker->run; i++)
		start = MIN(start + MIN(profile->session.runs.items[i].duration_ns, MAX_TIME),
			    MAX_TIME);
	return (profile->timeline.run_starts ? profile->timeline.run_starts[marker->run] : start) +
		marker->time_ns;
}

static struct op_error *choose_interval(struct op_profile *profile)
{
	struct op_slice slice = op_timeline_slice(profile);
	s64 length = slice.to - slice.from, interval = profile->query->interval;

	if (!profile->query->by_time)
		return NULL;
	if (!interval) {
		for (interval = NSEC_PER_MSEC; interval <= length / MIN_INTERVALS / 10;)
			interval *= 10;
	}
	profile->timeline.interval = interval;
	if (profile->timeline.length / interval < UINT32_MAX && length / interval <= MAX_INTERVALS)
		return NULL;
	return op_error_hint(op_error_new("that would be over %d intervals", MAX_INTERVALS),
			     "raise --interval, or choose a part with --time");
}

struct op_error *op_timeline_build(struct op_profile *profile)
{
	struct op_session *session = &profile->session;
	struct op_timeline *timeline = &profile->timeline;
	const struct op_query *query = profile->query;

	if (!session->with_times)
		return NULL;
	if (op_query_needs_times(query) && !session->times.count && session->samples.count)
		return op_error_hint(
			op_error_new("%s has no times", op_profile_last_run(profile)->path),
			"record with 'opcontrol --run', 'opcontrol --start --timeline' or operf");
	timeline->run_starts = calloc(session->runs.count + 1, sizeof(s64));
	timeline->firsts = calloc(session->samples.count + 2, sizeof(u32));
	timeline->order = calloc(session->times.count + 1, sizeof(u32));
	if (!timeline->run_starts || !timeline->firsts || !timeline->order)
		return op_error_no_memory();
	for (u32 i = 0; i < session->samples.count; i++)
		session->samples.items[i].stored_row = i;
	place_runs(profile);
	index_times(profile);
	if (op_session_sees(session, OP_SEES_TOTALS) && !find_lives(profile))
		return op_error_no_memory();
	if (query->slice.from > 0 && query->slice.from >= timeline->length &&
	    !op_query_has(query, OP_REPORT_MAY_BE_EMPTY))
		return op_error_hint(op_error_new("--time starts after the session's end"),
				     "it lasts %.3f s", (double)timeline->length / NSEC_PER_SEC);
	return choose_interval(profile);
}

/* Returns the part of @whole that lies in @slice. It has no weight if there is none. */
static struct op_occurrence clip(struct op_occurrence whole, struct op_slice slice)
{
	struct op_occurrence part = { MAX(whole.start, slice.from), MIN(whole.end, slice.to),
				      whole.weight, whole.cpu, whole.time };

	if (whole.start == whole.end)
		part.weight *= whole.start >= slice.from && whole.start < slice.to;
	else
		part.weight *=
			(double)MAX(part.end - part.start, 0) / (double)(whole.end - whole.start);
	return part;
}

/*
 * Lists what lies in the slice, with the weights that are stored, and adds up all of them in
 * *@total. What is left of a thread's total has no time of its own, and is spread over its life.
 */
static bool list(const struct op_profile *profile, const struct op_sample_row *row,
		 op_occurrences *ret, double *total)
{
	const struct op_timeline *timeline = &profile->timeline;
	const struct op_session *session = &profile->session;
	const struct op_event_row *event =
		&session->events.items[session->samples.items[row->stored_row].event];
	const s64 *run = &timeline->run_starts[event->run];
	struct op_slice slice = op_timeline_slice(profile);
	struct op_occurrence part;

	ret->count = 0;
	*total = 0;
	if (event->sees & OP_SEES_TOTALS) {
		struct op_slice life;

		*total = 1;
		op_timeline_life(profile, row, &life);
		part = clip((struct op_occurrence){ life.from, life.to, 1, OP_NONE, OP_NONE },
			    slice);
		return part.weight <= 0 || profile->spans.passes || op_array_push(ret, part);
	}
	for (u32 i = timeline->firsts[row->stored_row]; i < timeline->firsts[row->stored_row + 1];
	     i++) {
		const struct op_time_row *time = &session->times.items[timeline->order[i]];
		s64 length = length_of(event, time);
		s64 end = run[0] + time->time_ns;

		*total += (double)time->weight;
		if (profile->spans.passes && !profile->spans.passes[timeline->order[i]])
			continue;
		part = clip((struct op_occurrence){ end - length, end, (double)time->weight,
						    time->cpu, timeline->order[i] },
			    slice);
		if (part.weight > 0 && !op_array_push(ret, part))
			return false;
	}
	return true;
}

bool op_timeline_occurrences(const struct op_profile *profile, const struct op_sample_row *row,
			     op_occurrences *ret)
{
	double total, listed = 0;

	if (!list(profile, row, ret, &total))
		return false;
	op_array_for_each(occurrence, ret)
		listed += occurrence->weight;
	op_array_for_each(occurrence, ret)
		occurrence->weight *= (double)op_sample_weight(row) / listed;
	return true;
}

bool op_timeline_part_in_slice(const struct op_profile *profile, const struct op_sample_row *row,
			       op_occurrences *ret)
{
	double total;

	if (!list(profile, row, ret, &total))
		return false;
	op_array_for_each(occurrence, ret)
		occurrence->weight *= (double)op_sample_weight(row) / total;
	return true;
}

/* What one row has in one interval. */
struct share {
	struct {
		u32 row;
		u32 interval;
	} key;
	double weight;
	double count;
};

static bool add_shares(const struct op_profile *profile, u32 number, struct op_occurrence whole,
		       double total, struct op_table *shares)
{
	const struct op_sample_row *row = &profile->selection.samples.items[number];
	const u32 *firsts = &profile->timeline.firsts[row->stored_row];
	s64 interval = profile->timeline.interval ?: MAX_TIME;

	for (s64 at = whole.start / interval; at <= whole.end / interval; at++) {
		double weight =
			clip(whole, (struct op_slice){ at * interval, (at + 1) * interval }).weight;
		struct share *share =
			weight > 0 ? op_table_get(shares, (u32[]){ number, (u32)at }) : NULL;

		if (!share && weight > 0)
			return false;
		if (!share)
			continue;
		share->weight += weight / total * (double)op_sample_weight(row);
		/* A wait counts in each interval that it reaches into. */
		share->count += (double)row->count / MAX(firsts[1] - firsts[0], 1);
	}
	return true;
}

static bool find_shares(struct op_profile *profile, struct op_table *shares)
{
	const op_sample_rows *rows = &profile->selection.samples;
	op_occurrences occurrences = {};
	bool whole = true;

	for (u32 i = 0; whole && i < rows->count; i++) {
		double total;

		whole = list(profile, &rows->items[i], &occurrences, &total);
		if (whole && total <= 0)
			op_profile_warn(profile,
					"some runs were recorded without times, and are left out");
		op_array_for_each(occurrence, &occurrences)
			whole = whole && add_shares(profile, i, *occurrence, total, shares);
	}
	free(occurrences.items);
	return whole;
}

struct op_error *op_timeline_select(struct op_profile *profile)
{
	_cleanup_table_ struct op_table shares = OP_TABLE(struct share);
	op_sample_rows *rows = &profile->selection.samples, split = {};

	if (!op_query_has_slice(profile->query) && !profile->query->by_time &&
	    !profile->spans.passes)
		return NULL;
	if (!find_shares(profile, &shares) || !op_array_reserve(&split, shares.count + 1))
		return op_error_no_memory();
	for (u32 i = 0; i < shares.count; i++) {
		const struct share *share = op_table_at(&shares, i);
		struct op_sample_row row = rows->items[share->key.row];

		row.interval = share->key.interval;
		row.weight = llround(share->weight);
		row.count = MAX(llround(share->count), 1);
		if (row.weight)
			split.items[split.count++] = row;
	}
	free(rows->items);
	*rows = split;
	return NULL;
}
