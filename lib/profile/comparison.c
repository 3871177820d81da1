// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/comparison.h"
#include "lib/profile/overview.h"

/* Of a false mark: on the total, and on any of the rows. */
#define RISK 0.02
#define MAX_LOST_SHARE 0.01
#define LARGE_ROW_SHARE 0.01

static struct op_compared *row_at(const struct op_comparison *comparison, u32 number)
{
	return op_table_at(&comparison->table, number);
}

static const char *unit_of(const struct op_event_row *event)
{
	return op_event_is_time(event) ? "ms" : event->name;
}

static struct op_error *find_unit(struct op_comparison *comparison,
				  const struct op_profile *profile)
{
	const struct op_event_row *events = profile->session.events.items;

	op_array_for_each(sample, &profile->session.samples) {
		const struct op_event_row *event = &events[sample->event],
					  *first = &events[profile->session.samples.items[0].event];

		if (!event->period && !strcmp(event->name, "TIMER"))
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

/* Neither the build nor what the compiler did to a function is part of its key. */
static bool match_functions(struct op_comparison *comparison, int side)
{
	const struct op_profile *profile = &comparison->profiles[side];
	u32 *numbers = calloc(profile->functions.count + 1, sizeof(*numbers));

	comparison->rows_by_function[side] = numbers;
	for (size_t i = 0; numbers && i < profile->functions.count; i++) {
		const struct op_function *function = &profile->functions.items[i];
		const struct op_image_row *image = &op_function_image(profile, function)->row;
		const char *name = function->symbol.name ?: OP_UNKNOWN_NAME;
		_cleanup_free_ char *stem = strndup(name, op_name_stem_length(name));
		_cleanup_free_ char *demangled =
			stem ? op_demangle(stem, profile->query->demangling) : NULL;
		const char *image_name = image->kind == OP_IMAGE_KERNEL ? "vmlinux" :
			image->kind == OP_IMAGE_ANONYMOUS		? "anon" :
									  op_base_name(image->path);
		struct op_compared *row,
			wanted = { .key = { op_strings_add(&comparison->strings, image_name),
					    stem ? op_strings_add(&comparison->strings,
								  demangled ?: stem) :
						   NULL } };

		row = wanted.key.image && wanted.key.name ?
			op_table_get(&comparison->table, &wanted.key) :
			NULL;
		if (!row)
			return false;
		numbers[i] = op_table_number(&comparison->table, row);
	}
	return numbers != NULL;
}

static double run_weight(const struct op_comparison *comparison, int side, u32 number)
{
	const struct op_profile *profile = &comparison->profiles[side];
	const struct op_event_row *event = &profile->session.events.items[number];

	return op_event_weight(profile, event) /
		(op_event_is_time(event) ? (double)NSEC_PER_MSEC : 1) /
		(comparison->operations[side] ?: 1);
}

double op_comparison_weight(const struct op_comparison *comparison, int side, u32 event)
{
	return run_weight(comparison, side, event) / comparison->total.sides[side].runs;
}

static void count_run(struct op_comparison *comparison, int side, u32 event)
{
	const struct op_profile *profile = &comparison->profiles[side];
	double weight = run_weight(comparison, side, event);
	u64 total = 0;

	op_array_for_each(sample, &profile->session.samples) {
		if (sample->event != event)
			continue;
		row_at(comparison,
		       comparison->rows_by_function[side][op_frame_site(profile, sample->frame)
								  ->function])
			->samples += sample->count;
		total += sample->count;
	}
	op_estimate_add(&comparison->total.sides[side], total, weight);
	for (u32 i = 0; i < comparison->table.count; i++) {
		op_estimate_add(&row_at(comparison, i)->sides[side], row_at(comparison, i)->samples,
				weight);
		row_at(comparison, i)->samples = 0;
	}
}

/* A run counts even if none of its samples were selected. */
static struct op_error *count_side(struct op_comparison *comparison, int side)
{
	const struct op_profile *profile = &comparison->profiles[side];
	const op_sample_rows *samples = &profile->session.samples;
	u32 wanted =
		samples->count ? profile->event_classes.items[samples->items[0].event] : OP_NONE;

	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (wanted == OP_NONE &&
		    !strcmp(unit_of(&profile->session.events.items[i]), comparison->unit))
			wanted = i;
		if (profile->event_classes.items[i] == wanted)
			count_run(comparison, side, i);
	}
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

/* By both sides together, so that this does not favour a row that differs by chance. */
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
	if (!match_functions(comparison, 0) || !match_functions(comparison, 1))
		return op_error_no_memory();
	return count_side(comparison, 0) ?: count_side(comparison, 1) ?: find_changes(comparison);
}

void op_comparison_deinit(struct op_comparison *comparison)
{
	op_table_clear(&comparison->table);
	op_strings_deinit(&comparison->strings);
	free(comparison->rows.items);
	free(comparison->rows_by_function[0]);
	free(comparison->rows_by_function[1]);
}

static bool is_whole(const struct op_profile *profile)
{
	bool whole =
		(double)profile->overview.lost <= MAX_LOST_SHARE * (double)profile->overview.taken;

	op_array_for_each(run, &profile->session.runs)
		whole &= run->finished != 0;
	op_array_for_each(event, &profile->session.events)
		whole &= op_event_is_time(event) || (!event->throttled_ns && !event->starved_ns);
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
