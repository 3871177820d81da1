// SPDX-License-Identifier: GPL-2.0-or-later
/* The classic list of functions, with their addresses or beside an earlier profile. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/render/columns.h"

#define DIFFERENCE_WIDTH 10

static void print_details(const struct op_columns *columns, const struct op_tally *details,
			  const struct op_row *function)
{
	const struct op_view *view = columns->view;
	struct op_profile *profile = details->profile;
	size_t count = details->columns.count;
	_cleanup_free_ u64 *sums = calloc(count, sizeof(u64));

	op_for_each_in_group(row, details, function->key.function, function->key.owner) {
		fputs("  ", view->out);
		op_columns_print_address(
			columns,
			op_function_shown_address(profile, profile->sites.items[(*row)->site].host,
						  (*row)->key.address));
		for (size_t i = 0; i < count; i++)
			op_columns_print_count(
				columns, op_row_cell(*row, i)->self,
				view->global_percent ? details->columns.items[i].samples :
						       op_row_cell(function, i)->self,
				sums ? &sums[i] : NULL, i + 1 < count || view->debug_info);
		if (view->debug_info)
			op_columns_print_source(
				columns,
				op_site_source(profile, &profile->sites.items[(*row)->site]),
				false);
		fputc('\n', view->out);
	}
}

struct op_error *op_render_symbols(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tally_ struct op_tally details = { .profile = profile,
						    .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(OWNER) |
							    OP_AXIS(ADDRESS),
						    .column_axes = op_tally_class_axes(profile) };
	_cleanup_columns_ struct op_columns columns;
	struct op_error *err = op_columns_init(&columns, profile, view, false);
	_cleanup_free_ u64 *sums = calloc(columns.tally.columns.count + 1, sizeof(u64));

	if (!err && view->details)
		err = op_tally_fill(&details);
	if (err || !sums)
		return err ?: op_error_no_memory();
	op_tally_group(&details, OP_GROUP_FUNCTION);
	op_columns_print_titles(&columns);
	op_array_for_each(row, &columns.tally.rows) {
		if (op_columns_hide(&columns, *row))
			continue;
		if (view->show_address)
			op_columns_print_address(
				&columns, op_columns_address(&columns, (*row)->key.function));
		for (size_t i = 0; i < columns.tally.columns.count; i++)
			op_columns_print_count(&columns, op_row_cell(*row, i)->self,
					       columns.tally.columns.items[i].samples, &sums[i],
					       true);
		op_columns_print_names(&columns, (*row)->key.function, (*row)->key.owner);
		fputc('\n', view->out);
		if (view->details)
			print_details(&columns, &details, *row);
	}
	return NULL;
}

struct pair {
	struct {
		const char *name;
		u64 build; /* one session may have several builds of an image; they pair in order */
	} key;
	u32 builds[2]; /* in the pair of the first build: how many each side has had so far */
	const struct op_row *rows[2]; /* before and after; either may be NULL */
};

static bool pair_rows(struct op_table *pairs, struct op_strings *names,
		      const struct op_columns *columns, int side)
{
	const struct op_profile *profile = columns->tally.profile;

	op_array_for_each(row, &columns->tally.rows) {
		const char *name = op_strings_format(
			names, "%s\n%s\n%s", profile->images.items[(*row)->key.owner].row.path,
			profile->images.items[(*row)->key.image].row.path,
			profile->functions.items[(*row)->key.function].name);
		struct pair wanted = { .key.name = name };
		struct pair *pair = name ? op_table_get(pairs, &wanted.key) : NULL;

		if (pair) {
			wanted.key.build = pair->builds[side]++;
			pair = op_table_get(pairs, &wanted.key);
		}
		if (!pair)
			return false;
		pair->rows[side] = *row;
	}
	return true;
}

static int compare_pairs(const void *left, const void *right, void *view)
{
	const struct pair *a = *(struct pair *const *)left, *b = *(struct pair *const *)right;
	int order = COMPARE(op_row_cell(b->rows[1] ?: b->rows[0], 0)->self,
			    op_row_cell(a->rows[1] ?: a->rows[0], 0)->self);

	/* Rows are paired in the order that was asked for, so only the default needs merging. */
	if (((const struct op_view *)view)->sort[0] > OP_SORT_SAMPLE)
		order = 0;
	return (((const struct op_view *)view)->reverse ? -order : order) ?: COMPARE(a, b);
}

static double change_of(const struct op_columns *sides, const struct pair *pair, size_t column)
{
	double shares[2];

	for (int side = 0; side < 2; side++)
		shares[side] = pair->rows[side] ?
			op_percent(op_row_cell(pair->rows[side], column)->self,
				   sides[side].tally.columns.items[column].samples) :
			0;
	return shares[0] > 0  ? 100 * (shares[1] - shares[0]) / shares[0] :
		shares[1] > 0 ? INFINITY :
				0;
}

static void print_pair(const struct op_columns *sides, const struct pair *pair, u64 *sums)
{
	const struct op_columns *columns = &sides[!!pair->rows[1]];
	const struct op_row *row = pair->rows[1] ?: pair->rows[0];
	FILE *out = columns->view->out;
	char text[32];

	if (!row)
		return;
	if (columns->view->show_address)
		op_columns_print_address(columns, op_columns_address(columns, row->key.function));
	for (size_t i = 0; i < columns->tally.columns.count; i++) {
		double change = change_of(sides, pair, i);

		snprintf(text, sizeof(text), "%+.4f", change);
		if (pair->rows[1])
			op_columns_print_count(columns, op_row_cell(row, i)->self,
					       columns->tally.columns.items[i].samples, &sums[i],
					       true);
		else
			fprintf(out,
				columns->view->accumulated ? "%-8" PRIu64
							     " ---           ---      ---        " :
							     "%-8" PRIu64 " ---      ",
				op_row_cell(row, i)->self);
		op_print_padded(out,
				!pair->rows[1]	      ? "---" :
					isinf(change) ? "+++" :
					change == 0   ? "      0" :
							text,
				DIFFERENCE_WIDTH);
	}
	op_columns_print_names(columns, row->key.function, row->key.owner);
	fputc('\n', out);
}

static struct op_error *print_pairs(struct op_columns *sides)
{
	_cleanup_table_ struct op_table pairs = OP_TABLE(struct pair);
	_cleanup_(op_strings_deinit) struct op_strings names = {};
	_cleanup_free_ u64 *sums = calloc(sides[1].tally.columns.count, sizeof(u64));
	bool whole = sums && pair_rows(&pairs, &names, &sides[1], 1) &&
		pair_rows(&pairs, &names, &sides[0], 0);
	OP_ARRAY(struct pair *) order = {};

	for (u32 i = 0; whole && i < pairs.count; i++)
		whole = op_array_push(&order, op_table_at(&pairs, i));
	op_array_sort(&order, compare_pairs, sides->view);
	op_columns_print_titles(&sides[1]);
	op_array_for_each(pair, &order) {
		if (whole && fabs(change_of(sides, *pair, 0)) >= sides->view->threshold)
			print_pair(sides, *pair, sums);
	}
	free(order.items);
	return whole ? NULL : op_error_no_memory();
}

struct op_error *op_render_symbol_diff(struct op_profile *before, struct op_profile *after,
				       const struct op_view *view)
{
	struct op_view unfiltered = *view;
	struct op_columns sides[2];
	struct op_error *err;

	unfiltered.threshold = 0;
	err = op_columns_init(&sides[0], before, &unfiltered, false);
	err = op_error_first(err, op_columns_init(&sides[1], after, &unfiltered, false));
	if (!err && sides[0].tally.columns.count != sides[1].tally.columns.count)
		err = op_error_hint(op_error_new("the two profiles have different columns"),
				    "add --merge=all, or choose one event with event:NAME");
	for (int side = 0; side < 2; side++) {
		sides[side].view = view;
		sides[side].show_difference = true;
		sides[side].show_image |= sides[!side].show_image;
		sides[side].show_application |= sides[!side].show_application;
		sides[side].address_digits = MAX(sides[0].address_digits, sides[1].address_digits);
	}
	err = err ?: print_pairs(sides);
	op_columns_deinit(&sides[0]);
	op_columns_deinit(&sides[1]);
	return err;
}
