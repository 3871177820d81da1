// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/common_frame.h"
#include "lib/profile/stalls.h"
#include "lib/profile/timeline.h"
#include "lib/symbols/lock_routines.h"

#define SHARED_PERCENT 90
#define MIN_RECURRENCES 3
/* Stalls recur if two thirds of the gaps between them are this close to the middle one. */
#define PERIOD_TOLERANCE_PERCENT 10

/* A sample in a stall. */
struct hit {
	u32 stall;
	u32 frame;
	u32 task;
};

typedef OP_ARRAY(struct hit) hits;

bool op_stalls_are_recorded(const struct op_profile *profile)
{
	op_array_for_each(event, &profile->session.events) {
		if (event->sees & OP_SEES_STALLS)
			return true;
	}
	return false;
}

static int compare_place(const struct op_stall *stall, u32 cpu, bool irqs_off, s64 time)
{
	return COMPARE(stall->row->cpu, cpu)		?:
		COMPARE(stall->row->irqs_off, irqs_off) ?:
							  COMPARE(stall->start, time);
}

static int compare_places(const void *left, const void *right, void *context _unused_)
{
	const struct op_stall *b = right;

	return compare_place(left, b->row->cpu, b->row->irqs_off, b->start);
}

/* Stalls of one kind on one CPU never overlap. Returns OP_NONE if none has that moment. */
static u32 stall_at(const op_stalls *stalls, u32 cpu, bool irqs_off, s64 time)
{
	size_t low = 0, high = stalls->count;
	const struct op_stall *stall;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_place(&stalls->items[middle], cpu, irqs_off, time) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	stall = low ? &stalls->items[low - 1] : NULL;
	if (!stall || stall->row->cpu != cpu || stall->row->irqs_off != irqs_off ||
	    time - stall->start - stall->row->lost_ns > stall->row->ns)
		return OP_NONE;
	return (u32)low - 1;
}

static bool find_hits(const struct op_profile *profile, const op_stalls *stalls, hits *ret)
{
	op_occurrences occurrences = {};
	bool whole = true;

	op_array_for_each(sample, &profile->selection.samples) {
		if (!(profile->session.events.items[sample->event].sees & OP_SEES_STALLS))
			continue;
		whole = whole && op_timeline_occurrences(profile, sample, &occurrences);
		op_array_for_each(at, &occurrences) {
			for (int irqs_off = 0; irqs_off <= !!(sample->flags & OP_SAMPLE_IRQS_OFF);
			     irqs_off++) {
				struct hit hit = { stall_at(stalls, at->cpu, irqs_off, at->start),
						   sample->frame, sample->task };

				whole = whole && (hit.stall == OP_NONE || op_array_push(ret, hit));
			}
		}
	}
	free(occurrences.items);
	return whole;
}

static int compare_hits(const void *left, const void *right, void *context _unused_)
{
	const struct hit *a = left, *b = right;

	return COMPARE(a->stall, b->stall) ?: COMPARE(a->task, b->task);
}

static u32 shared_frame(struct op_profile *profile, const struct hit *first, u32 count)
{
	op_weighted_frames frames = {};
	u32 frame = first->frame;

	for (u32 i = 0; i < count; i++)
		profile->no_memory |=
			!op_array_push(&frames, ((struct op_weighted_frame){ first[i].frame, 1 }));
	if (frames.count)
		frame = op_common_frame(profile, &frames,
					MAX(count * SHARED_PERCENT / 100, count / 2 + 1))
				.frame;
	free(frames.items);
	while (op_frame_caller(profile, frame) != OP_NONE &&
	       (op_lock_roles(op_frame_function(profile, frame)->symbol.name) & OP_ROLE_DELAYS))
		frame = op_frame_caller(profile, frame);
	return frame;
}

/* Keeps only the stalls that have hits. */
static void describe(struct op_profile *profile, op_stalls *stalls, const hits *all)
{
	size_t kept = 0;

	for (size_t first = 0, end; first < all->count; first = end) {
		const struct hit *hit = &all->items[first];
		struct op_stall stall = stalls->items[hit->stall];

		for (end = first; end < all->count && all->items[end].stall == hit->stall;)
			end++;
		stall.task = hit[(end - first) / 2].task;
		stall.frame = shared_frame(profile, hit, (u32)(end - first));
		stalls->items[kept++] = stall;
	}
	stalls->count = kept;
}

/* Stalls in one function that differ twofold in length may still be the same thing. */
static int compare_kinds(const struct op_profile *profile, const struct op_stall *a,
			 const struct op_stall *b)
{
	return COMPARE(op_frame_site(profile, a->frame)->function, op_frame_site(profile, b->frame)->function) ?:
		COMPARE(a->row->irqs_off, b->row->irqs_off);
}

static int compare_kinds_and_starts(const void *left, const void *right, void *profile)
{
	const struct op_stall *a = left, *b = right;

	return compare_kinds(profile, a, b) ?: COMPARE(a->start, b->start);
}

static int compare_gaps(const void *left, const void *right)
{
	return COMPARE(*(const s64 *)left, *(const s64 *)right);
}

/* @gaps has room for @count. */
static s64 period_of(const struct op_stall *first, size_t count, s64 *gaps)
{
	size_t nr_gaps = count - 1, close = 0;
	s64 middle;

	if (count < MIN_RECURRENCES)
		return 0;
	for (size_t i = 0; i < nr_gaps; i++)
		gaps[i] = first[i + 1].start - first[i].start;
	qsort(gaps, nr_gaps, sizeof(*gaps), compare_gaps);
	middle = gaps[nr_gaps / 2];
	for (size_t i = 0; i < nr_gaps; i++)
		close += llabs(gaps[i] - middle) <= middle / 100 * PERIOD_TOLERANCE_PERCENT;
	return 3 * close >= 2 * nr_gaps ? middle : 0;
}

static bool find_periods(struct op_profile *profile, op_stalls *stalls)
{
	_cleanup_free_ s64 *gaps = calloc(stalls->count + 1, sizeof(*gaps));

	op_array_sort(stalls, compare_kinds_and_starts, profile);
	for (size_t first = 0, end; gaps && first < stalls->count; first = end) {
		s64 period;

		for (end = first + 1; end < stalls->count &&
		     !compare_kinds(profile, &stalls->items[first], &stalls->items[end]);)
			end++;
		period = period_of(&stalls->items[first], end - first, gaps);
		for (size_t i = first; i < end; i++)
			stalls->items[i].period = period;
	}
	return gaps;
}

static int compare_lengths(const void *left, const void *right, void *context _unused_)
{
	const struct op_stall *a = left, *b = right;

	return COMPARE(b->row->ns, a->row->ns) ?: COMPARE(a->start, b->start);
}

struct op_error *op_stalls_find(struct op_profile *profile, op_stalls *ret)
{
	bool whole = true;
	hits all = {};

	op_array_for_each(row, &profile->session.stalls) {
		struct op_stall stall = {
			.row = row, .start = profile->timeline.run_starts[row->run] + row->start_ns
		};

		whole = whole && op_array_push(ret, stall);
	}
	if (!ret->count)
		return whole ? NULL : op_error_no_memory();
	op_array_sort(ret, compare_places, NULL);
	whole = whole && find_hits(profile, ret, &all);
	op_array_sort(&all, compare_hits, NULL);
	describe(profile, ret, &all);
	free(all.items);
	whole = whole && find_periods(profile, ret);
	op_array_sort(ret, compare_lengths, NULL);
	return whole ? NULL : op_error_no_memory();
}
