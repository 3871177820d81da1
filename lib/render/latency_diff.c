// SPDX-License-Identifier: GPL-2.0-or-later
/* --diff --calls, as text and as JSON. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/render/amount.h"
#include "lib/render/comparison.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/latency.h"

/* A quantile's interval has a confidence of 99%, and is widened by the error of the classes. */
#define NORMAL_QUANTILE 2.58
#define CLASS_ERROR 1.032

static const struct quantile {
	const char *title;
	const char *field;
	double share;
} quantiles[] = { { "median", "p50", 0.5 }, { "p99", "p99", 0.99 }, { "p99.9", "p999", 0.999 } };

struct sides {
	struct op_call_tally before;
	struct op_call_tally after;
	OP_ARRAY(const struct op_call_row *) names; /* one row of either side for each */
};

struct bounds {
	double low;
	double high; /* infinite if there are too few calls beyond the quantile */
};

static struct bounds bounds_of(const struct op_call_row *row, double share)
{
	double count = (double)row->all.count,
	       reach = NORMAL_QUANTILE * sqrt(count * share * (1 - share));
	double low = floor(count * share - reach), high = ceil(count * share + reach) + 1;

	return (struct bounds){ low < 1 ? 0 : (double)op_call_at_rank(row, (u64)low) / CLASS_ERROR,
				high > count ?
					INFINITY :
					(double)op_call_at_rank(row, (u64)high) * CLASS_ERROR };
}

static const char *verdict_of(const struct op_call_row *before, const struct op_call_row *after,
			      double share)
{
	struct bounds old = bounds_of(before, share), new = bounds_of(after, share);

	if (new.low > old.high || new.high < old.low)
		return new.low > old.high ? "slower" : "faster";
	return isinf(old.high) || isinf(new.high) ? "too few calls" : "within the noise";
}

/* The two sessions have their own copies of a name. */
static const struct op_call_row *row_like(const struct op_call_tally *tally,
					  const struct op_call_row *like)
{
	static const struct op_call_row none = { .key = { "", "" } };

	op_array_for_each(row, &tally->rows) {
		if (!strcmp((*row)->key.name, like->key.name) &&
		    !strcmp((*row)->key.kind, like->key.kind))
			return *row;
	}
	return &none;
}

static struct op_error *sides_fill(struct sides *sides, const struct op_comparison *comparison,
				   const struct op_view *view)
{
	struct op_error *err;
	bool whole = true;

	sides->before.profile = &comparison->profiles[0];
	sides->after.profile = &comparison->profiles[1];
	err = op_call_tally_fill(&sides->before) ?: op_call_tally_fill(&sides->after);
	op_array_for_each(row, &sides->after.rows) {
		if (op_percent((*row)->all.ns, sides->after.ns) >= view->threshold)
			whole = whole && op_array_push(&sides->names, *row);
	}
	op_array_for_each(row, &sides->before.rows) {
		const struct op_call_row *after = row_like(&sides->after, *row);

		if (op_percent((*row)->all.ns, sides->before.ns) >= view->threshold &&
		    (!after->key.name[0] ||
		     op_percent(after->all.ns, sides->after.ns) < view->threshold))
			whole = whole && op_array_push(&sides->names, *row);
	}
	return err ?: whole ? NULL : op_error_no_memory();
}

static void sides_deinit(struct sides *sides)
{
	op_call_tally_deinit(&sides->before);
	op_call_tally_deinit(&sides->after);
	free(sides->names.items);
}

static void print_call(const struct op_call_row *before, const struct op_call_row *after,
		       const char *name, FILE *out)
{
	char old[OP_AMOUNT_SIZE], new[OP_AMOUNT_SIZE];

	fprintf(out, "%9" PRIu64 " %9" PRIu64 "  calls of ", before->all.count, after->all.count);
	op_print_text(out, name);
	fputc('\n', out);
	for (size_t i = 0; before->all.count && after->all.count && i < ARRAY_SIZE(quantiles); i++)
		fprintf(out, "%9s %9s    %-7s %s\n",
			op_latency_text(old, op_call_quantile(before, quantiles[i].share)),
			op_latency_text(new, op_call_quantile(after, quantiles[i].share)),
			quantiles[i].title, verdict_of(before, after, quantiles[i].share));
}

struct op_error *op_render_latency_diff(const struct op_comparison *comparison,
					const struct op_view *view)
{
	_cleanup_(sides_deinit) struct sides sides = {};
	struct op_error *err = sides_fill(&sides, comparison, view);

	if (err)
		return err;
	for (int side = 0; side < 2 && !view->no_header; side++) {
		fputs(side ? "After\n" : "Before\n", view->out);
		op_header_print(&comparison->profiles[side], "  ", view->out);
		op_warnings_print(&comparison->profiles[side], "  ", view->out);
	}
	fputs(view->no_header ? "" : "\n   before     after\n", view->out);
	op_array_for_each(row, &sides.names)
		print_call(row_like(&sides.before, *row), row_like(&sides.after, *row),
			   (*row)->key.name, view->out);
	return NULL;
}

static json_t *call_json(const struct sides *sides, const struct op_call_row *like)
{
	const struct op_call_row *before = row_like(&sides->before, like),
				 *after = row_like(&sides->after, like);
	json_t *object =
		json_pack("{so so so}", "name", op_json_text(like->key.name), "before",
			  before->key.name[0] ? op_latency_json(before) : json_null(), "after",
			  after->key.name[0] ? op_latency_json(after) : json_null());

	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		sides->after.profile->no_memory |=
			json_object_set_new(
				object, quantiles[i].field,
				json_string(verdict_of(before, after, quantiles[i].share))) != 0;
	return object;
}

struct op_error *op_render_latency_diff_json(const struct op_comparison *comparison,
					     const struct op_view *view)
{
	_cleanup_(sides_deinit) struct sides sides = {};
	struct op_error *err = sides_fill(&sides, comparison, view);
	json_t *list;

	if (err)
		return err;
	list = json_array();
	op_array_for_each(row, &sides.names)
		comparison->profiles->no_memory |=
			json_array_append_new(list, call_json(&sides, *row)) != 0;
	return op_json_print(json_pack("{so so so}", "before",
				       op_json_header(&comparison->profiles[0]), "after",
				       op_json_header(&comparison->profiles[1]), "rows", list),
			     view->out);
}
