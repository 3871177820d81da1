// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/memory_tally.h"
#include "lib/profile/timeline.h"

/* A part of the time counts as growth if its change is so many times its noise. */
#define MIN_GROWTH_SIGMAS 2

/* Some functions, and one more that called them. */
struct chain {
	struct {
		u32 inner;
		u32 function;
	} key;
};

struct filler {
	struct op_memory_tally *tally;
	struct op_table chains;
	op_occurrences occurrences;
	bool judges_growth;
};

static bool is_in_kernel(const struct op_profile *profile, u32 frame)
{
	return op_image_kind_is_kernel(
		op_function_image(profile, op_frame_function(profile, frame))->row.kind);
}

/* Sets the stack and the depth of @row. Returns false without memory. */
static bool find_stack(struct filler *filler, struct op_memory_row *row)
{
	const struct op_profile *profile = filler->tally->profile;

	row->key.stack = OP_NONE;
	op_for_each_frame(frame, profile, row) {
		struct chain wanted = { { row->key.stack,
					  op_frame_site(profile, frame)->function } };

		if (row->depth == filler->tally->max_depth ||
		    (row->depth && !is_in_kernel(profile, frame)))
			break;
		row->key.stack = op_table_intern(&filler->chains, &wanted);
		if (row->key.stack == OP_NONE)
			return false;
		row->depth++;
	}
	return true;
}

static bool add_changes(struct filler *filler, struct op_memory_row *row,
			const struct op_sample_row *sample, double sign)
{
	struct op_slice slice = op_timeline_slice(filler->tally->profile);

	if (!op_timeline_occurrences(filler->tally->profile, sample, &filler->occurrences))
		return false;
	op_array_for_each(at, &filler->occurrences) {
		size_t part = (size_t)((double)(at->start - slice.from) * OP_GROWTH_PARTS /
				       (double)MAX(slice.to - slice.from, 1));

		part = MIN(part, OP_GROWTH_PARTS - 1);
		row->change[part] += sign * at->weight;
		row->variance[part] += at->weight * at->weight;
	}
	return true;
}

static bool add_sample(struct filler *filler, const struct op_sample_row *sample)
{
	struct op_memory_tally *tally = filler->tally;
	unsigned int measure = op_sample_measure(tally->profile, sample);
	struct op_memory_row *row, *total, wanted = { .frame = sample->frame };

	wanted.key.group = op_sample_memory_group(tally->profile, sample);
	wanted.kind = op_sample_memory_kind(tally->profile, sample);
	op_key_of(tally->profile, tally->axes, sample, &wanted.key.axes);
	row = find_stack(filler, &wanted) ? op_table_get(&tally->table, &wanted.key) : NULL;
	if (!row)
		return false;
	if (!row->live.count && !row->allocated.count) {
		row->frame = wanted.frame;
		row->depth = wanted.depth;
		row->kind = wanted.kind;
	}
	total = &tally->totals[wanted.key.group];
	if (measure != OP_SEES_FREED) {
		op_bytes_estimate_add(measure == OP_SEES_LIVE ? &row->live : &row->allocated,
				      sample);
		op_bytes_estimate_add(measure == OP_SEES_LIVE ? &total->live : &total->allocated,
				      sample);
	}
	return measure == OP_SEES_LIVE || !filler->judges_growth ||
		add_changes(filler, row, sample, measure == OP_SEES_FREED ? -1 : 1);
}

/*
 * The first part does not count, as a pool that merely fills up grows there too. Memory that comes
 * and goes within one part is no noise, so the bytes in use before and after also bound that.
 */
static bool keeps_growing(const struct op_memory_row *row, double step)
{
	double size = fmax(step, (double)row->live.bytes / (double)MAX(row->live.count, 1));
	double in_use = row->change[0];

	for (int part = 1; part < OP_GROWTH_PARTS; part++) {
		double by_levels = size * fabs(2 * in_use + row->change[part]);

		if (row->change[part] <= 0 ||
		    row->change[part] <
			    MIN_GROWTH_SIGMAS * sqrt(fmin(row->variance[part], by_levels)))
			return false;
		in_use += row->change[part];
	}
	/* Records of frees may have been lost, but the survivors are sure. */
	return 2 * (double)row->live.bytes >= in_use;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_memory_row *a = *(struct op_memory_row *const *)left,
				   *b = *(struct op_memory_row *const *)right;
	const struct op_query *query = context;
	int order = COMPARE(a->key.group, b->key.group) ?:
		COMPARE(a->key.axes.interval, b->key.axes.interval);

	if (!order && !query->by_allocated)
		order = COMPARE(b->live.bytes, a->live.bytes);
	return order ?: COMPARE(b->allocated.bytes, a->allocated.bytes) ?: COMPARE(a, b);
}

struct op_error *op_memory_tally_fill(struct op_memory_tally *tally)
{
	struct op_profile *profile = tally->profile;
	struct filler filler = { .tally = tally, .chains = OP_TABLE(struct chain) };
	bool whole = true;

	/* A free has the time of the free, and so falls into other calls and intervals. */
	filler.judges_growth = profile->session.times.count &&
		(profile->query->memory_measures & OP_SEES_FREED) && !profile->spans.passes &&
		!(tally->axes & (OP_AXIS(TIME) | OP_AXIS(REQUESTER)));
	tally->table = OP_TABLE(struct op_memory_row);
	op_array_for_each(sample, &profile->selection.samples)
		whole = whole &&
			(!op_sample_measure(profile, sample) || add_sample(&filler, sample));
	op_table_clear(&filler.chains);
	free(filler.occurrences.items);
	for (u32 i = 0; whole && i < tally->table.count; i++) {
		struct op_memory_row *row = op_table_at(&tally->table, i);

		row->keeps_growing = keeps_growing(row, (double)profile->memory.step);
		if (row->live.bytes || row->allocated.bytes)
			whole = op_array_push(&tally->rows, row);
	}
	op_array_sort(&tally->rows, compare_rows, profile->query);
	return whole ? NULL : op_error_no_memory();
}

void op_memory_tally_deinit(struct op_memory_tally *tally)
{
	op_table_clear(&tally->table);
	free(tally->rows.items);
}
