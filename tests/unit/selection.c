// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters, tallies, trees and formats, on random sessions with a counted and a weighted event. */
#include <criterion/criterion.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/comparison.h"
#include "lib/profile/load.h"
#include "lib/profile/query.h"
#include "lib/profile/select.h"
#include "lib/profile/tally.h"
#include "lib/profile/tree.h"
#include "lib/render/view.h"
#include "tests/unit/model.h"

#define SEEDS 4

static const char *const events[] = { "event:ticks", "event:waits" };

static struct model model;
static struct op_query query;
static struct op_profile profile;
static u64 true_weight; /* of the event that is loaded */

/* Runs @check for each event of several sessions. Half of those still have recent rows. */
static void for_each_profile(void (*check)(void))
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		model_init(&model, seed, false);
		for (int i = 0; i < 600; i++)
			model_add(&model, i % 2 ? MODEL_WAITS : MODEL_TICKS);
		if (seed % 2)
			model_close(&model);
		else
			model_flush(&model);
		for (size_t event = 0; event < ARRAY_SIZE(events); event++) {
			true_weight = 0;
			for (u32 i = 0; i < model.truth.entries.count; i++) {
				const struct ledger_entry *entry =
					op_table_at(&model.truth.entries, i);

				if (op_starts_with(entry->key, strchr(events[event], ':') + 1))
					true_weight += entry->weight;
			}
			query = (struct op_query){ .session_dir = model.root,
						   .traits = OP_REPORT_MAY_BE_EMPTY };
			cr_assert_null(op_spec_add(&query.spec, events[event]));
			cr_assert_null(op_profile_init(&profile, &query));
			check();
			op_profile_deinit(&profile);
			op_query_deinit(&query);
		}
		model_deinit(&model);
	}
}

/* Selects again, with the filters in @filters and the specification of the query. */
static u64 weight_with(struct op_query filters)
{
	u64 weight = 0;

	filters.spec = query.spec;
	filters.traits |= OP_REPORT_MAY_BE_EMPTY;
	query = filters;
	cr_assert_null(op_profile_select(&profile));
	op_array_for_each(sample, &profile.selection.samples)
		weight += op_sample_weight(sample);
	return weight;
}

#define WEIGHT_WITH(filters...) weight_with((struct op_query){ filters })

static void check_partition(u64 part, u64 rest)
{
	cr_assert(part && rest);
	cr_assert_eq(part + rest, true_weight);
}

static void check_filters(void)
{
	size_t size = profile.session.samples.count * sizeof(struct op_sample_row);
	_cleanup_free_ void *loaded = memcpy(malloc(size), profile.session.samples.items, size);
	u64 by_context = 0, part;

	for (int context = 0; context < OP_NR_CONTEXTS; context++)
		by_context += WEIGHT_WITH(.contexts = 1U << context);
	cr_assert_eq(by_context, true_weight);
	part = WEIGHT_WITH(.no_idle = true);
	check_partition(part, WEIGHT_WITH(.contexts = 1U << OP_CONTEXT_IDLE));
	part = WEIGHT_WITH(.commands = "cat");
	check_partition(part, WEIGHT_WITH(.commands = "d?,fifteen-letters-and-more"));
	part = WEIGHT_WITH(.include_symbols = "f0,f3");
	check_partition(part, WEIGHT_WITH(.exclude_symbols = "f0,f3"));
	cr_assert_eq(WEIGHT_WITH(.fold_locks = true, .inline_frames = true), true_weight);
	cr_assert_eq(WEIGHT_WITH(), true_weight);
	cr_assert_eq(profile.selection.count, model.samples / 2);
	cr_assert_arr_eq(profile.session.samples.items, loaded, size);
}

Test(selection, filters_partition_the_total_and_leave_the_session_whole)
{
	for_each_profile(check_filters);
}

static u64 sum_of_rows(const struct op_tally *tally)
{
	u64 sum = 0;

	op_array_for_each(row, &tally->rows) {
		for (size_t column = 0; column < tally->columns.count; column++)
			sum += op_row_cell(*row, column)->self;
	}
	return sum;
}

static void check_tallies(void)
{
	for (int i = 0; i < 20; i++) {
		_cleanup_tally_ struct op_tally tally = {
			.profile = &profile,
			.row_axes = model_below(&model, 1 << OP_NR_PUBLIC_AXES) & ~OP_AXIS(LINE),
			.column_axes = model_below(&model, 2) ? OP_AXIS(CPU) | OP_AXIS(TID) : 0,
			.children = model_below(&model, 2),
		};
		u64 by_column = 0;

		cr_assert_null(op_tally_fill(&tally));
		op_array_for_each(column, &tally.columns)
			by_column += column->samples;
		cr_assert_eq(by_column, true_weight);
		cr_assert_eq(sum_of_rows(&tally), true_weight);
	}
}

Test(selection, a_tally_on_any_axes_adds_up_to_the_total)
{
	for_each_profile(check_tallies);
}

/* Recursion is common in these stacks, and must count once. */
static void check_inclusive_weights(void)
{
	_cleanup_tally_ struct op_tally tally = { .profile = &profile,
						  .row_axes = OP_AXIS(SYMBOL),
						  .children = true };

	cr_assert_null(op_tally_fill(&tally));
	op_array_for_each(row, &tally.rows) {
		_cleanup_free_ bool *chosen = calloc(profile.functions.count, sizeof(bool));
		_cleanup_tree_ struct op_tree tree = {
			.profile = &profile,
			.shape = model_below(&model, 2) ? OP_TREE_CALLERS : OP_TREE_CALLEES,
			.chosen = chosen,
			.event = profile.selection.samples.items[0].event,
		};
		u64 ends = 0;

		chosen[(*row)->key.function] = true;
		cr_assert_null(op_tree_fill(&tree));
		for (u32 i = 0; i < tree.nodes.count; i++)
			ends += op_tree_node(&tree, i)->self;
		cr_assert_eq(op_tree_node(&tree, 0)->total, op_row_cell(*row, 0)->total);
		cr_assert_eq(ends, op_row_cell(*row, 0)->total);
	}
}

Test(selection, a_function_has_one_inclusive_weight_in_a_tally_and_in_its_trees)
{
	for_each_profile(check_inclusive_weights);
}

static char *render(op_renderer *renderer)
{
	struct op_text text;
	struct op_view view = OP_VIEW(op_text_open(&text));

	view.no_header = true;
	cr_assert_null(renderer(&profile, &view));
	return op_text_close(&text);
}

/* Of the number that follows each @mark. */
static u64 sum_after(op_renderer *renderer, const char *mark)
{
	_cleanup_free_ char *report = render(renderer);
	_cleanup_free_ char *text = op_format("\n%s", report);
	u64 sum = 0;

	for (const char *at = text; (at = strstr(at, mark)); at++)
		sum += strtoull(at + strlen(mark), NULL, 10);
	return sum;
}

/* Where samples have periods, their count comes first, and their weight last. */
static u64 sum_of_csv(void)
{
	_cleanup_free_ char *report = render(op_render_csv);
	char *rest = report;
	u64 sum = 0;

	for (char *line; (line = strsep(&rest, "\n")) && line[0];)
		sum += strtoull(profile.overview.has_periods ? strrchr(line, ',') + 1 : line, NULL,
				10);
	return sum;
}

static u64 sum_of_json(void)
{
	_cleanup_free_ char *report = render(op_render_json);
	json_t *root = json_loads(report, 0, NULL);
	const json_t *row;
	u64 sum = 0;
	size_t i;

	json_array_foreach(json_object_get(root, "rows"), i, row) sum += json_integer_value(
		json_object_get(row, "period") ?: json_object_get(row, "samples"));
	json_decref(root);
	return sum;
}

/* As in lib/render/page/model.js. */
#define PAGE_ROW_LENGTH 9
#define PAGE_AMOUNT_COLUMN 6

static u64 sum_of_page(void)
{
	_cleanup_free_ char *page = render(op_render_html);
	const char *data = strchr(strstr(page, "<script id=\"data\""), '{');
	json_t *root = json_loads(data, JSON_DISABLE_EOF_CHECK, NULL);
	const json_t *numbers = json_object_get(root, "samples");
	u64 sum = 0;

	for (size_t i = PAGE_AMOUNT_COLUMN; i < json_array_size(numbers); i += PAGE_ROW_LENGTH)
		sum += json_integer_value(json_array_get(numbers, i));
	json_decref(root);
	return sum;
}

static void check_formats(void)
{
	cr_assert_eq(sum_after(op_render_folded, " "), true_weight);
	cr_assert_eq(sum_of_csv(), true_weight);
	cr_assert_eq(sum_after(op_render_symbols, "\n"), true_weight);
	cr_assert_eq(sum_of_json(), true_weight);
	cr_assert_eq(sum_after(op_render_callgrind, "\nsummary: "), true_weight);
	cr_assert_eq(sum_of_page(), true_weight);
}

Test(selection, all_formats_agree)
{
	for_each_profile(check_formats);
}

static void check_comparison(void)
{
	struct op_profile sides[2] = { profile, profile };
	struct op_comparison comparison = { .profiles = sides };
	double scale, by_row = 0;

	cr_assert_null(op_comparison_fill(&comparison));
	scale = strcmp(comparison.unit, "ms") ? 1 : NSEC_PER_MSEC;
	op_array_for_each(row, &comparison.rows) {
		by_row += op_estimate_mean(&(*row)->sides[1]) * scale;
		cr_assert_eq(op_compared_direction(*row), 0);
	}
	cr_assert_eq(llround(by_row), (s64)true_weight);
	cr_assert_eq(llround(op_estimate_mean(&comparison.total.sides[0]) * scale),
		     (s64)true_weight);
	op_comparison_deinit(&comparison);
}

Test(selection, a_diff_adds_up_weights_and_finds_no_change_from_itself)
{
	for_each_profile(check_comparison);
}
