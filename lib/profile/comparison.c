// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/comparison.h"
#include "lib/profile/event_classes.h"
#include "lib/profile/memory.h"

/* The risk of marking a change that is only noise: once for the total, and once for all rows. */
#define RISK 0.02
#define MAX_LOST_SHARE 0.01
#define LARGE_ROW_SHARE 0.01

static struct op_compared *row_at(const struct op_comparison *comparison, u32 number)
{
	return op_table_at(&comparison->table, number);
}

static const char *unit_of(const struct op_event_row *event)
{
	if (event->unit == OP_UNIT_BYTES)
		return "bytes";
	return event->unit == OP_UNIT_NANOSECONDS ? "ms" : event->name;
}

static struct op_error *find_unit(struct op_comparison *comparison,
				  const struct op_profile *profile)
{
	const struct op_event_row *events = profile->session.events.items;

	op_array_for_each(sample, &profile->selection.samples) {
		const struct op_event_row
			*event = &events[sample->event],
			*first = &events[profile->selection.samples.items[0].event];

		if (event->unit == OP_UNIT_TICKS)
			return op_error_hint(
				op_error_new(
					"an old session does not say how much time its samples stand for"),
				"compare shares: opreport -l { session:BEFORE } { session:AFTER }");
		if ((comparison->unit && strcmp(comparison->unit, unit_of(event)) != 0) ||
		    profile->event_classes.items[sample->event] !=
			    profile->event_classes.items[first - events])
			return op_error_hint(
				op_error_new(
					"the sessions have samples of different events, and --diff compares one"),
				"add event:NAME, such as event:%s", event->name);
		comparison->unit = unit_of(event);
	}
	return NULL;
}

/* A stand-in is an address, and means the same function only in the same build. */
static const char *lasting_name(const struct op_comparison *comparison, int side,
				const struct op_function *function)
{
	const struct op_image_row *own =
		&op_function_image(&comparison->profiles[side], function)->row;

	if (!function->is_stand_in)
		return function->symbol.name ?: OP_UNKNOWN_NAME;
	op_array_for_each(other, &comparison->profiles[!side].images) {
		if (!strcmp(own->identity, other->row.identity))
			return function->symbol.name;
	}
	return OP_UNKNOWN_NAME;
}

/* Neither the build nor what the compiler did to a function is part of its key. */
static bool match_functions(struct op_comparison *comparison, int side)
{
	const struct op_profile *profile = &comparison->profiles[side];
	u32 *numbers = calloc(profile->functions.count + 1, sizeof(*numbers));

	comparison->rows_by_function[side] = numbers;
	for (size_t i = 0; numbers && i < profile->functions.count; i++) {
		const struct op_function *function = &profile->functions.items[i];
		const struct op_image_row *image = &op_function_image(profile, function)->row;
		const char *name = lasting_name(comparison, side, function);
		_cleanup_free_ char *stem = strndup(name, op_name_stem_length(name));
		_cleanup_free_ char *demangled =
			stem ? op_demangle(stem, profile->query->demangling) : NULL;
		const char *image_name = image->kind == OP_IMAGE_KERNEL ? "vmlinux" :
			image->kind == OP_IMAGE_ANONYMOUS		? "anon" :
									  op_base_name(image->path);
		struct op_compared *row, wanted = {};

		wanted.key[OP_BY_IMAGE] = op_strings_add(&comparison->strings, image_name);
		wanted.key[OP_BY_SYMBOL] =
			stem ? op_strings_add(&comparison->strings, demangled ?: stem) : NULL;
		row = wanted.key[OP_BY_IMAGE] && wanted.key[OP_BY_SYMBOL] ?
			op_table_get(&comparison->table, &wanted.key) :
			NULL;
		if (!row)
			return false;
		numbers[i] = op_table_number(&comparison->table, row);
	}
	return numbers != NULL;
}

/* Returns the number of the sample's row, or OP_NONE without memory. */
static u32 match_sample(struct op_comparison *comparison, int side,
			const struct op_sample_row *sample)
{
	struct op_profile *profile = &comparison->profiles[side];
	u32 of_function =
		comparison->rows_by_function[side][op_frame_site(profile, sample->frame)->function];
	struct op_compared wanted = {};
	struct op_key key;

	if (comparison->axes == (OP_AXIS(IMAGE) | OP_AXIS(SYMBOL)))
		return of_function;
	op_key_of(profile, comparison->axes, sample, &key);
	for (int axis = 0; axis < OP_NR_PUBLIC_AXES; axis++) {
		if (!(comparison->axes & 1U << axis))
			continue;
		wanted.key[axis] = row_at(comparison, of_function)->key[axis] ?:
			op_strings_add(&comparison->strings,
				       op_key_text(profile, &key, axis, false));
		if (!wanted.key[axis])
			return OP_NONE;
	}
	return op_table_intern(&comparison->table, &wanted);
}

static bool match_samples(struct op_comparison *comparison, int side)
{
	const op_sample_rows *samples = &comparison->profiles[side].selection.samples;
	u32 *numbers = calloc(samples->count + 1, sizeof(*numbers));

	comparison->rows_by_sample[side] = numbers;
	for (size_t i = 0; numbers && i < samples->count; i++) {
		numbers[i] = match_sample(comparison, side, &samples->items[i]);
		if (numbers[i] == OP_NONE)
			return false;
	}
	return numbers;
}

static double run_scale(const struct op_comparison *comparison, int side, u32 number)
{
	const struct op_profile *profile = &comparison->profiles[side];
	const struct op_event_row *event = &profile->session.events.items[number];

	return op_event_scale(profile, event) /
		(event->unit == OP_UNIT_NANOSECONDS ? (double)NSEC_PER_MSEC : 1) /
		(comparison->operations[side] ?: 1);
}

double op_comparison_scale(const struct op_comparison *comparison, int side, u32 event)
{
	return run_scale(comparison, side, event) / comparison->total.sides[side].runs;
}

static struct op_compared *row_of(const struct op_comparison *comparison, int side,
				  const struct op_sample_row *sample)
{
	size_t index = sample - comparison->profiles[side].selection.samples.items;

	return row_at(comparison, comparison->rows_by_sample[side][index]);
}

static void add_to_run(struct op_compared *row, const struct op_profile *profile,
		       const struct op_sample_row *sample)
{
	row->samples += op_sample_observations(profile, sample);
	row->weight += op_sample_weight(sample);
}

/* The noise goes by the number of samples, so each is taken to have their mean weight. */
static void end_run(struct op_compared *row, int side, double scale)
{
	double mean = row->samples ? (double)row->weight / (double)row->samples : 1;

	op_estimate_add(&row->sides[side], row->samples, scale * mean);
	row->samples = 0;
	row->weight = 0;
}

/* Touches only the rows that the run has samples in. @last is its last sample, or OP_NONE. */
static void count_run(struct op_comparison *comparison, int side, u32 event, u32 last,
		      const u32 *previous)
{
	const struct op_profile *profile = &comparison->profiles[side];
	const struct op_sample_row *samples = profile->selection.samples.items;
	double scale = run_scale(comparison, side, event);

	for (u32 i = last; i != OP_NONE; i = previous[i]) {
		add_to_run(row_of(comparison, side, &samples[i]), profile, &samples[i]);
		add_to_run(&comparison->total, profile, &samples[i]);
	}
	end_run(&comparison->total, side, scale);
	for (u32 i = last; i != OP_NONE; i = previous[i]) {
		struct op_compared *row = row_of(comparison, side, &samples[i]);

		if (row->samples)
			end_run(row, side, scale);
	}
}

/* Chains the samples of each event, and so of each run: from @last[event] through @previous. */
static void chain_samples(const struct op_profile *profile, u32 *last, u32 *previous)
{
	const op_sample_rows *samples = &profile->selection.samples;

	for (u32 i = 0; i < profile->session.events.count; i++)
		last[i] = OP_NONE;
	for (u32 i = 0; i < samples->count; i++) {
		previous[i] = last[samples->items[i].event];
		last[samples->items[i].event] = i;
	}
}

/* A run counts even if none of its samples were selected. */
static struct op_error *count_side(struct op_comparison *comparison, int side)
{
	const struct op_profile *profile = &comparison->profiles[side];
	const op_sample_rows *samples = &profile->selection.samples;
	u32 wanted =
		samples->count ? profile->event_classes.items[samples->items[0].event] : OP_NONE;
	_cleanup_free_ u32 *last = calloc(profile->session.events.count + 1, sizeof(u32));
	_cleanup_free_ u32 *previous = calloc(samples->count + 1, sizeof(u32));

	if (!last || !previous)
		return op_error_no_memory();
	chain_samples(profile, last, previous);
	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (wanted == OP_NONE &&
		    !strcmp(unit_of(&profile->session.events.items[i]), comparison->unit))
			wanted = i;
		if (profile->event_classes.items[i] == wanted)
			count_run(comparison, side, i, last[i], previous);
	}
	comparison->event_classes[side] = wanted;
	for (u32 i = 0; i < comparison->table.count; i++)
		op_estimate_add_empty_runs(&row_at(comparison, i)->sides[side],
					   &comparison->total.sides[side]);
	if (comparison->total.sides[side].runs)
		return NULL;
	return op_error_hint(op_error_new("the sessions have no event in common"),
			     "record both with the same --event");
}

static int compare_rows(const void *left, const void *right, void *context _unused_)
{
	const struct op_compared *a = *(struct op_compared *const *)left,
				 *b = *(struct op_compared *const *)right;
	int order = COMPARE(!op_compared_direction(a), !op_compared_direction(b));

	return order ?: COMPARE(fabs(b->change.middle), fabs(a->change.middle)) ?: COMPARE(a, b);
}

/* The size is that of both sides together, so as not to favour a row that differs by chance. */
static bool is_large(const struct op_compared *row, const struct op_compared *total)
{
	return row->sides[0].sum + row->sides[1].sum >=
		LARGE_ROW_SHARE * (total->sides[0].sum + total->sides[1].sum);
}

/* Half the risk goes to the few large rows, which a thousand tiny ones would otherwise blur. */
static void estimate_rows(struct op_comparison *comparison, bool large)
{
	struct op_quantiles quantiles = {};
	size_t count = 0;

	op_array_for_each(row, &comparison->rows)
		count += is_large(*row, &comparison->total) == large;
	quantiles.risk = RISK / 2 / (double)MAX(count, 1);
	op_array_for_each(row, &comparison->rows) {
		if (is_large(*row, &comparison->total) == large)
			(*row)->change = op_estimate_change(&(*row)->sides[0], &(*row)->sides[1], 1,
							    &quantiles);
	}
}

static struct op_error *find_changes(struct op_comparison *comparison)
{
	struct op_quantiles quantiles = { .risk = RISK };
	struct op_compared *total = &comparison->total;

	total->change = op_estimate_change(&total->sides[0], &total->sides[1], 1, &quantiles);
	for (u32 i = 0; i < comparison->table.count; i++) {
		struct op_compared *row = row_at(comparison, i);

		if (row->sides[0].sum + row->sides[1].sum > 0 &&
		    !op_array_push(&comparison->rows, row))
			return op_error_no_memory();
	}
	estimate_rows(comparison, true);
	estimate_rows(comparison, false);
	op_array_sort(&comparison->rows, compare_rows, NULL);
	return NULL;
}

struct op_error *op_comparison_fill(struct op_comparison *comparison)
{
	struct op_error *err = find_unit(comparison, &comparison->profiles[0]) ?:
		find_unit(comparison, &comparison->profiles[1]);

	comparison->table = OP_TABLE(struct op_compared);
	if (err)
		return err;
	if (!comparison->unit)
		return op_error_hint(op_error_new("no sample of either session is selected"),
				     "check the names in the filters");
	for (int side = 0; side < 2; side++) {
		if (!match_functions(comparison, side) || !match_samples(comparison, side))
			return op_error_no_memory();
	}
	return count_side(comparison, 0) ?: count_side(comparison, 1) ?: find_changes(comparison);
}

void op_comparison_deinit(struct op_comparison *comparison)
{
	op_table_clear(&comparison->table);
	op_strings_deinit(&comparison->strings);
	free(comparison->rows.items);
	for (int side = 0; side < 2; side++) {
		free(comparison->rows_by_function[side]);
		free(comparison->rows_by_sample[side]);
	}
}

static bool is_whole(const struct op_profile *profile)
{
	bool whole =
		(double)profile->overview.lost <= MAX_LOST_SHARE * (double)profile->overview.taken;

	op_array_for_each(run, &profile->session.runs)
		whole &= run->finished != 0;
	op_array_for_each(event, &profile->session.events)
		whole &= op_event_is_clock(event) || (!event->throttled_ns && !event->starved_ns);
	return whole;
}

enum op_verdict op_comparison_judge(const struct op_comparison *comparison, double percent)
{
	struct op_quantiles quantiles = { .risk = RISK };
	struct op_interval excess =
		op_estimate_change(&comparison->total.sides[0], &comparison->total.sides[1],
				   1 + percent / 100, &quantiles);

	if (!is_whole(&comparison->profiles[0]) || !is_whole(&comparison->profiles[1]))
		return OP_CANNOT_TELL;
	return excess.low > 0	 ? OP_ABOVE_LIMIT :
		excess.high <= 0 ? OP_WITHIN_LIMIT :
				   OP_CANNOT_TELL;
}
