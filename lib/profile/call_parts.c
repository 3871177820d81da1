// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/call_parts.h"
#include "lib/profile/common_frame.h"
#include "lib/profile/contexts.h"
#include "lib/profile/lock_time.h"
#include "lib/profile/spans.h"
#include "lib/profile/timeline.h"
#include "lib/profile/wall_sample.h"

/* Running time is split into so many places. Each has over half of what the earlier ones leave. */
#define MAX_PLACES 4
#define SHARE_OF_PLACE 0.51
#define MAX_EXCESS 1.25
/* Code that spins is sampled in these, which say nothing about it. */
#define CLOCKS                                                                                               \
	"ktime_get* read_tsc read_hpet acpi_pm_read* *clock_read* *sched_clock* local_clock* arch_counter_*" \
	" delay_* delay const_udelay udelay ndelay"

/* A group is the usual or the slow calls of one name. Its number is odd for the slow ones. */
struct waiting {
	struct {
		const char *waker;
		const char *lock;
		u32 group;
		u32 state;
		u64 function;
	} key;
	u32 frame;
	double votes; /* by which that stack leads the others */
	bool is_estimated;
	double ns;
	u64 observations;
};

/* The estimates for those calls of a group whose lengths are within one doubling. */
struct octave {
	struct {
		u32 group;
		u32 number;
	} key;
	double ns;
	u64 observations;
};

struct running {
	op_weighted_frames samples;
	u64 last_sample; /* the number of the one that came last */
};

struct finder {
	u64 sample; /* counts them */
	struct op_table octaves;
	bool has_octaves; /* the first of two passes only fills those in */
	struct op_call_reasons *reasons;
	const struct op_call_tally *tally;
	struct op_table waits;
	struct running *running; /* by group */
	u32 cpu_event; /* the class whose samples stand for time, or OP_NONE */
};

static u32 find_cpu_event(const struct op_profile *profile)
{
	op_array_for_each(event, &profile->session.events) {
		if (!op_event_is_of_waits(event) && op_event_ns(profile, event) > 0)
			return profile->event_classes.items[event - profile->session.events.items];
	}
	return OP_NONE;
}

static bool is_estimate(const struct op_profile *profile, const struct op_sample_row *row)
{
	return !op_event_is_of_waits(&profile->session.events.items[row->event]) ||
		(row->flags &
		 (op_sample_lock(profile, row) ? OP_HOLDER_ESTIMATED : OP_WALL_ESTIMATED));
}

static struct op_call_parts *group_at(struct op_call_reasons *reasons, u32 group)
{
	return group % 2 ? &reasons[group / 2].slow : &reasons[group / 2].usual;
}

static double true_ns(const struct op_call_row *call, const struct octave *octave)
{
	u32 first = octave->key.number * OP_CLASSES_IN_OCTAVE;
	double ns = 0;

	for (u32 i = first; i < first + OP_CLASSES_IN_OCTAVE; i++) {
		if ((i >= call->first_slow) == octave->key.group % 2)
			ns += (double)call->classes[i].ns;
	}
	return ns;
}

/*
 * A sample takes some microseconds, which can be enough to make a short call one of the slowest.
 * Calls of that length then have far more samples than their time allows, and those say nothing
 * about them.
 */
static bool is_disturbed(const struct octave *octave, double ns)
{
	return octave->observations &&
		octave->ns >
		MAX_EXCESS * ns + 3 * sqrt(ns * octave->ns / (double)octave->observations);
}

static bool add_wait(struct finder *finder, u32 group, const struct op_sample_row *row, double ns)
{
	struct op_profile *profile = finder->tally->profile;
	const struct op_lock *lock = op_sample_lock(profile, row);
	struct waiting *wait,
		wanted = { .key = {
				   .group = group,
				   .state = op_sample_state(profile, row),
				   .function = op_frame_site(profile, row->frame)->function,
				   .lock = lock ? lock->label : NULL,
			   } };

	if (lock)
		wanted.key.state = OP_STATE_BLOCKED;
	else if (wanted.key.state >= OP_STATE_ASLEEP)
		wanted.key.waker = op_waker_text(profile, row);
	wait = op_table_get(&finder->waits, &wanted.key);
	if (!wait)
		return false;
	if (wait->frame != row->frame && wait->votes < ns)
		wait->frame = row->frame;
	wait->votes = wait->frame == row->frame ? wait->votes + ns : wait->votes - ns;
	wait->ns += ns;
	wait->observations++;
	wait->is_estimated |= is_estimate(profile, row);
	return true;
}

static u32 above_clocks(const struct op_profile *profile, u32 frame)
{
	while (op_frame_caller(profile, frame) != OP_NONE &&
	       op_function_fits(op_frame_function(profile, frame)->symbol.name ?: "", CLOCKS))
		frame = op_frame_caller(profile, frame);
	return frame;
}

/* In a recursion, a sample stands for more time, but is still one observation. */
static bool add_running(struct finder *finder, u32 group, u32 frame, double ns)
{
	struct running *running = &finder->running[group];

	if (running->last_sample == finder->sample) {
		running->samples.items[running->samples.count - 1].weight += ns;
		return true;
	}
	running->last_sample = finder->sample;
	return op_array_push(&running->samples, ((struct op_weighted_frame){ frame, ns }));
}

static bool add_to_call(struct finder *finder, const struct op_call_row *call, u32 class,
			const struct op_sample_row *row, double ns)
{
	const struct op_profile *profile = finder->tally->profile;
	u32 group = 2 * op_table_number(&finder->tally->table, call) + (class >= call->first_slow);
	struct octave *octave =
		op_table_get(&finder->octaves, (u32[]){ group, class / OP_CLASSES_IN_OCTAVE });

	if (!octave)
		return false;
	if (!finder->has_octaves) {
		if (is_estimate(profile, row) && !op_sample_lock(profile, row)) {
			octave->ns += ns;
			octave->observations++;
		}
		return true;
	}
	if (is_estimate(profile, row)) {
		double room = true_ns(call, octave);

		if (is_disturbed(octave, room)) {
			group_at(finder->reasons, group)->is_disturbed = true;
			return true;
		}
		/* Samples of short calls must not take the time of longer ones. */
		if (octave->ns > room && !op_sample_lock(profile, row))
			ns *= room / octave->ns;
	}
	if (op_event_is_of_waits(&profile->session.events.items[row->event]))
		return add_wait(finder, group, row, ns);
	return add_running(finder, group, above_clocks(profile, row->frame), ns);
}

/* A sample counts for each call that it lies in, as the total of a recursion has its time again. */
static bool add_occurrence(struct finder *finder, const struct op_sample_row *row,
			   const struct op_occurrence *at)
{
	const struct op_profile *profile = finder->tally->profile;
	const struct op_event_row *event = &profile->session.events.items[row->event];
	double ns = at->weight * (op_event_is_of_waits(event) ? 1 : op_event_ns(profile, event));
	bool whole = true;

	finder->sample++;
	op_for_each_span_around(walk, profile, at->time)
	{
		const struct op_call_row *call = op_call_row_of(finder->tally, walk.span);
		u32 class = op_length_class(op_span_ns(walk.span));

		if (call && call->classes[class].count &&
		    !(op_span_row(profile, walk.span)->flags & OP_WAIT_UNFINISHED))
			whole = whole && add_to_call(finder, call, class, row, ns);
	}
	return whole;
}

static bool explains_calls(const struct finder *finder, const struct op_sample_row *row)
{
	const struct op_profile *profile = finder->tally->profile;
	const struct op_event_row *event = &profile->session.events.items[row->event];

	if (!op_event_is_of_waits(event))
		return profile->event_classes.items[row->event] == finder->cpu_event;
	if (op_event_is_of_memory(event))
		return false;
	if (op_event_is_of_locks(event))
		return op_sample_is_of_holder(profile, row);
	return op_sample_state(profile, row) != OP_STATE_RUNNING;
}

static bool collect(struct finder *finder)
{
	const struct op_profile *profile = finder->tally->profile;
	op_occurrences occurrences = {};
	bool whole = true;

	op_array_for_each(row, &profile->selection.samples) {
		if (!whole || !explains_calls(finder, row))
			continue;
		whole = op_timeline_occurrences(profile, row, &occurrences);
		op_array_for_each(at, &occurrences)
			whole = whole && (at->time == OP_NONE || add_occurrence(finder, row, at));
	}
	free(occurrences.items);
	return whole;
}

/* Returns the innermost frame of @function on that stack, or OP_NONE. */
static u32 frame_of(const struct op_profile *profile, u32 frame, u32 function)
{
	while (frame != OP_NONE && op_frame_site(profile, frame)->function != function)
		frame = op_frame_caller(profile, frame);
	return frame;
}

static u32 function_above(const struct op_profile *profile, u32 frame, u32 levels)
{
	for (; levels && frame != OP_NONE; levels--)
		frame = op_frame_caller(profile, frame);
	return frame == OP_NONE ? OP_NONE : op_frame_site(profile, frame)->function;
}

/* Returns one of @frames that has, at each level, the caller that most have. This uses them up. */
static u32 most_usual(const struct op_profile *profile, op_weighted_frames *frames)
{
	for (u32 level = 1, leader = 0; leader != OP_NONE && frames->count > 1; level++) {
		size_t votes = 0, kept = 0;

		op_array_for_each(at, frames) {
			u32 caller = function_above(profile, at->frame, level);

			leader = votes ? leader : caller;
			votes += caller == leader ? 1 : -1;
		}
		op_array_for_each(at, frames) {
			if (function_above(profile, at->frame, level) == leader)
				frames->items[kept++] = *at;
		}
		frames->count = kept;
	}
	return frames->items[0].frame;
}

/* A function, and the samples that have it on their stacks. */
struct place {
	u64 key;
	u32 frame;
	size_t last_sample; /* plus one */
	double weight;
	double depths; /* its distances from the sampled code, each times the weight */
};

/*
 * Returns a frame of the innermost function that most of @samples are under. The outer frames do
 * not matter, as the callers of a call vary.
 */
static u32 find_place(struct op_profile *profile, const op_weighted_frames *samples)
{
	_cleanup_table_ struct op_table places = OP_TABLE(struct place);
	struct place best = { .frame = samples->items[0].frame, .weight = 1, .depths = INFINITY };
	double all = 0;

	for (size_t i = 0; i < samples->count; i++) {
		const struct op_weighted_frame *sample = &samples->items[i];
		u32 depth = 0;

		all += sample->weight;
		op_for_each_frame(frame, profile, sample) {
			struct place *place = op_table_get(
				&places, &(u64){ op_frame_site(profile, frame)->function });

			profile->no_memory |= !place;
			if (place && place->last_sample != i + 1)
				*place = (struct place){ place->key, frame, i + 1,
							 place->weight + sample->weight,
							 place->depths + depth * sample->weight };
			depth++;
		}
	}
	for (u32 i = 0; i < places.count; i++) {
		const struct place *place = op_table_at(&places, i);

		if (place->weight >= SHARE_OF_PLACE * all &&
		    place->depths / place->weight < best.depths / best.weight)
			best = *place;
	}
	return best.frame;
}

/* Takes the samples under one place out of @samples. */
static struct op_call_part take_place(struct op_profile *profile, op_weighted_frames *samples)
{
	struct op_call_part part = { .frame = find_place(profile, samples), .is_estimated = true };
	u32 function = op_frame_site(profile, part.frame)->function;
	op_weighted_frames taken = {};
	size_t kept = 0;

	op_array_for_each(sample, samples) {
		struct op_weighted_frame at = { frame_of(profile, sample->frame, function),
						sample->weight };

		if (at.frame == OP_NONE) {
			samples->items[kept++] = *sample;
			continue;
		}
		part.ns += llround(at.weight);
		profile->no_memory |= !op_array_push(&taken, at);
	}
	samples->count = kept;
	part.observations = taken.count;
	if (taken.count)
		part.frame = most_usual(profile, &taken);
	free(taken.items);
	return part;
}

static int compare_parts(const void *left, const void *right, void *context _unused_)
{
	const struct op_call_part *a = left, *b = right;

	return COMPARE(!!a->lock, !!b->lock) ?:
		COMPARE(b->ns, a->ns)	     ?:
					       COMPARE(a->frame, b->frame);
}

/* By chance, estimates may add up to a little more than the waits that were timed have left. */
static void settle(struct op_call_parts *group)
{
	u64 sums[2] = {}, room;
	size_t kept = 0;

	op_array_for_each(part, &group->parts)
		sums[part->is_estimated] += part->lock ? 0 : part->ns;
	room = group->ns - MIN(sums[0], group->ns);
	group->unknown_ns = room;
	op_array_for_each(part, &group->parts) {
		if (part->is_estimated && part->observations < OP_MIN_OBSERVATIONS)
			continue;
		if (part->is_estimated && !part->lock) {
			if (sums[1] > room)
				part->ns = (u64)((double)part->ns * (double)room / (double)sums[1]);
			group->unknown_ns -= MIN(part->ns, group->unknown_ns);
		}
		group->parts.items[kept++] = *part;
	}
	group->parts.count = kept;
	op_array_sort(&group->parts, compare_parts, NULL);
}

static bool make_parts(struct finder *finder, struct op_call_reasons *reasons)
{
	const struct op_call_tally *tally = finder->tally;
	bool whole = true;

	for (u32 i = 0; whole && i < finder->waits.count; i++) {
		const struct waiting *wait = op_table_at(&finder->waits, i);

		whole = op_array_push(
			&group_at(reasons, wait->key.group)->parts,
			((struct op_call_part){ wait->key.state, wait->frame, wait->key.waker,
						wait->key.lock, llround(wait->ns),
						wait->observations, wait->is_estimated }));
	}
	for (u32 i = 0; whole && i < 2 * tally->table.count; i++) {
		const struct op_call_row *row = op_table_at(&tally->table, i / 2);
		struct op_call_parts *group = group_at(reasons, i);
		op_weighted_frames *samples = &finder->running[i].samples;

		for (int place = 0; whole && place < MAX_PLACES && samples->count; place++)
			whole = op_array_push(&group->parts, take_place(tally->profile, samples));
		group->ns = i % 2 ? row->slow.ns : row->all.ns - row->slow.ns;
		settle(group);
	}
	return whole;
}

struct op_call_reasons *op_call_reasons_find(const struct op_call_tally *tally)
{
	size_t groups = 2UL * tally->table.count;
	struct op_call_reasons *reasons = calloc(tally->table.count + 1, sizeof(*reasons));
	struct finder finder = { .octaves = OP_TABLE(struct octave),
				 .reasons = reasons,
				 .tally = tally,
				 .waits = OP_TABLE(struct waiting),
				 .running = calloc(groups + 1, sizeof(struct running)),
				 .cpu_event = find_cpu_event(tally->profile) };
	bool whole = reasons && finder.running && collect(&finder);

	finder.has_octaves = true;
	whole = whole && collect(&finder) && make_parts(&finder, reasons);
	op_table_clear(&finder.octaves);
	for (size_t i = 0; finder.running && i < groups; i++)
		free(finder.running[i].samples.items);
	free(finder.running);
	op_table_clear(&finder.waits);
	if (whole)
		return reasons;
	op_call_reasons_free(tally, reasons);
	return NULL;
}

void op_call_reasons_free(const struct op_call_tally *tally, struct op_call_reasons *reasons)
{
	for (u32 i = 0; reasons && i < 2 * tally->table.count; i++)
		free(group_at(reasons, i)->parts.items);
	free(reasons);
}
