// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/timeline.h"
#include "lib/render/comparison.h"
#include "lib/render/header.h"
#include "lib/render/json.h"

#define NAME_WIDTH 16
#define TOTAL "[total]"
#define ENOUGH_RUNS 5

static double share(const struct op_comparison *comparison, const struct op_compared *row, int side)
{
	return row->sides[side].sum > 0 ?
		100 * row->sides[side].sum / comparison->total.sides[side].sum :
		0;
}

static bool is_shown(const struct op_comparison *comparison, const struct op_compared *row,
		     const struct op_view *view)
{
	return fmax(share(comparison, row, 0), share(comparison, row, 1)) >= view->threshold;
}

static u32 fewest_runs(const struct op_comparison *comparison)
{
	return MIN(comparison->total.sides[0].runs, comparison->total.sides[1].runs);
}

static bool knows_spread(const struct op_comparison *comparison)
{
	return fewest_runs(comparison) > 1;
}

static bool slices_differ(const struct op_comparison *comparison)
{
	struct op_slice before = op_timeline_slice(&comparison->profiles[0]),
			after = op_timeline_slice(&comparison->profiles[1]);
	s64 length = before.to - before.from;

	return op_query_has_slice(comparison->profiles[0].query) &&
		llabs(after.to - after.from - length) > length / 100;
}

void op_comparison_print_header(const struct op_comparison *comparison, FILE *out)
{
	const struct op_query *query = comparison->profiles[0].query;

	for (int side = 0; side < 2; side++) {
		fputs(side ? "After\n" : "Before\n", out);
		op_header_print(&comparison->profiles[side], "  ", out);
		op_warnings_print(&comparison->profiles[side], "  ", out);
	}
	fputs("\nFigures are ", out);
	if (query->of_memory)
		fputs(query->by_allocated ? "allocated " : "live ", out);
	op_print_text(out,
		      strcmp(comparison->unit, "ms") != 0 ? comparison->unit :
			      op_query_is_of_time(query)  ? "milliseconds" :
							    "CPU milliseconds");
	fprintf(out, " for each %s%s. The intervals hold together with 95%% confidence.\n",
		comparison->operations[0]	  ? "operation" :
			op_query_has_slice(query) ? "slice" :
						    "run",
		query->no_idle ? ", without idle" : "");
	if (slices_differ(comparison) && !comparison->operations[0])
		fputs("warning: the slices differ in length; --per=SECONDS,SECONDS compares them for each second\n",
		      out);
	if (!knows_spread(comparison))
		fprintf(out,
			"warning: with one run on a side, only sampling noise is known, not how much runs differ; %s\n",
			op_profile_last_run(comparison->profiles)->is_imported ?
				"give five of each, as in session:a1.data,a2.data,..." :
				"record with --repeat=5");
	else if (fewest_runs(comparison) < ENOUGH_RUNS)
		fprintf(out,
			"warning: with %u runs on a side, the intervals are very wide, and large changes may go unmarked; record with --repeat=%d\n",
			fewest_runs(comparison), ENOUGH_RUNS);
}

/* With no @row, the titles. The function comes last, as its names are the longest. */
static void print_names(const struct op_comparison *comparison, const struct op_compared *row,
			FILE *out)
{
	int last = comparison->axes & OP_AXIS(SYMBOL) ? OP_BY_SYMBOL :
							31 - __builtin_clz(comparison->axes);

	for (int axis = 0; axis < OP_NR_PUBLIC_AXES; axis++) {
		if ((comparison->axes & 1U << axis) && axis != last)
			op_print_padded(out, row ? row->key[axis] ?: "" : op_axis_names[axis],
					NAME_WIDTH);
	}
	if (row)
		op_print_text(out, row->key[last] ?: TOTAL);
	else
		fputs(last == OP_BY_SYMBOL ? "function" : op_axis_names[last], out);
	fputc('\n', out);
}

static void print_row(const struct op_comparison *comparison, const struct op_compared *row,
		      int decimals, FILE *out)
{
	static const char *const marks[] = { "less", "", "MORE" };
	double before = op_estimate_mean(&row->sides[0]);
	char relative[32] = "new";

	if (before > 0)
		snprintf(relative, sizeof(relative), "%+.1f%%", 100 * row->change.middle / before);
	fprintf(out, "%-4s %10.*f %10.*f %+10.*f %9.*f %8s %6.1f %6.1f  ",
		marks[1 + op_compared_direction(row)], decimals, before, decimals,
		op_estimate_mean(&row->sides[1]), decimals, row->change.middle, decimals,
		row->change.high - row->change.middle, relative, share(comparison, row, 0),
		share(comparison, row, 1));
	print_names(comparison, row, out);
}

struct op_error *op_render_comparison(const struct op_comparison *comparison,
				      const struct op_view *view)
{
	const struct op_compared *total = &comparison->total;
	double largest =
		fmax(op_estimate_mean(&total->sides[0]), op_estimate_mean(&total->sides[1]));
	int decimals = (int)fmin(fmax(4 - floor(log10(largest)), 0), 12);

	if (!view->no_header) {
		op_comparison_print_header(comparison, view->out);
		fprintf(view->out, "\n%15s %10s %10s %9s %8s %13s  ", "before", "after", "change",
			"+/-", "", "shares, %");
		print_names(comparison, NULL, view->out);
	}
	print_row(comparison, total, decimals, view->out);
	op_array_for_each(row, &comparison->rows) {
		if (is_shown(comparison, *row, view))
			print_row(comparison, *row, decimals, view->out);
	}
	return NULL;
}

static json_t *row_json(const struct op_comparison *comparison, const struct op_compared *row)
{
	json_t *object =
		json_pack("{sf sf sf sf sf sf sf si}", "before", op_estimate_mean(&row->sides[0]),
			  "after", op_estimate_mean(&row->sides[1]), "change", row->change.middle,
			  "low", row->change.low, "high", row->change.high, "before_percent",
			  share(comparison, row, 0), "after_percent", share(comparison, row, 1),
			  "direction", op_compared_direction(row));

	for (int axis = 0; axis < OP_NR_PUBLIC_AXES; axis++) {
		if (comparison->axes & 1U << axis)
			comparison->profiles->no_memory |=
				json_object_set_new(object, op_axis_names[axis],
						    op_json_text(row->key[axis] ?:
									 axis == OP_BY_SYMBOL ?
									 TOTAL :
									 "")) != 0;
	}
	return object;
}

struct op_error *op_render_comparison_json(const struct op_comparison *comparison,
					   const struct op_view *view)
{
	struct op_profile *profiles = comparison->profiles;
	json_t *rows = json_array();

	op_array_for_each(row, &comparison->rows)
		profiles->no_memory |= is_shown(comparison, *row, view) &&
			json_array_append_new(rows, row_json(comparison, *row));
	return op_json_print(
		json_pack("{so so so sb sb so so}", "before", op_json_header(&profiles[0]), "after",
			  op_json_header(&profiles[1]), "unit", op_json_text(comparison->unit),
			  "per_operation", comparison->operations[0] != 0, "spread_known",
			  knows_spread(comparison), "total",
			  row_json(comparison, &comparison->total), "rows", rows),
		view->out);
}
