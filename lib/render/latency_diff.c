// SPDX-License-Identifier: GPL-2.0-or-later
/* --diff --calls, as text and as JSON. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/statistics.h"
#include "lib/render/amount.h"
#include "lib/render/comparison.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/latency.h"

/* A quantile's interval has a confidence of 99%, and is widened by the error of the classes. */
#define RISK 0.01
#define CLASS_ERROR 1.032

static const struct quantile {
	const char *title;
	const char *field;
	double share;
} quantiles[] = { { "median", "p50", 0.5 }, { "p99", "p99", 0.99 }, { "p99.9", "p999", 0.999 } };

struct call {
	const char *name;
	const struct op_call_row *before;
	const struct op_call_row *after;
	struct op_estimate by_run[ARRAY_SIZE(quantiles)][2]; /* each run's own quantile, by side */
	const char *verdicts[ARRAY_SIZE(quantiles)];
};

struct sides {
	struct op_call_tally before;
	struct op_call_tally after;
	OP_ARRAY(struct call) calls;
};

struct bounds {
	double low;
	double high; /* infinite if there are too few calls beyond the quantile */
};

static struct bounds bounds_of(const struct op_call_row *row, double share, double deviations)
{
	double count = (double)row->all.count,
	       reach = deviations * sqrt(count * share * (1 - share));
	double low = floor(count * share - reach), high = ceil(count * share + reach) + 1;

	return (struct bounds){ low < 1 ? 0 : (double)op_call_at_rank(row, (u64)low) / CLASS_ERROR,
				high > count ?
					INFINITY :
					(double)op_call_at_rank(row, (u64)high) * CLASS_ERROR };
}

/* The calls of one run share its caches and clocks, so a change must also exceed that among runs.
 */
static const char *verdict_of(const struct call *call, size_t which, struct op_quantiles *risk)
{
	const struct op_estimate *runs = call->by_run[which];
	double share = quantiles[which].share, deviations = op_quantile(risk, 0);
	struct bounds old = bounds_of(call->before, share, deviations),
		      new = bounds_of(call->after, share, deviations);

	if (new.low <= old.high &&new.high >= old.low)
		return isinf(old.high) || isinf(new.high) ? "too few calls" : "within the noise";
	if (fabs(op_estimate_mean(&runs[1]) - op_estimate_mean(&runs[0])) <=
	    op_margin_by_spread(&runs[0], &runs[1], 1, risk))
		return "within the noise";
	return new.low > old.high ? "slower" : "faster";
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

static bool add_call(struct sides *sides, const struct op_call_row *like)
{
	struct call call = { .name = like->key.name,
			     .before = row_like(&sides->before, like),
			     .after = row_like(&sides->after, like) };

	return op_array_push(&sides->calls, call);
}

static struct op_error *choose_calls(struct sides *sides, double threshold)
{
	bool whole = true;

	op_array_for_each(row, &sides->after.rows) {
		if (op_percent((*row)->all.ns, sides->after.ns) >= threshold)
			whole = whole && add_call(sides, *row);
	}
	op_array_for_each(row, &sides->before.rows) {
		const struct op_call_row *after = row_like(&sides->after, *row);

		if (op_percent((*row)->all.ns, sides->before.ns) >= threshold &&
		    (!after->key.name[0] || op_percent(after->all.ns, sides->after.ns) < threshold))
			whole = whole && add_call(sides, *row);
	}
	return whole ? NULL : op_error_no_memory();
}

static struct op_error *add_run(struct sides *sides, int side, const struct op_run *run)
{
	_cleanup_call_tally_ struct op_call_tally tally = { .profile = side ? sides->after.profile :
									      sides->before.profile,
							    .only_run = run };
	struct op_error *err = op_call_tally_fill(&tally);

	op_array_for_each(call, &sides->calls) {
		const struct op_call_row *row = row_like(&tally, side ? call->after : call->before);

		for (size_t i = 0; !err && row->all.count && i < ARRAY_SIZE(quantiles); i++)
			op_estimate_add(&call->by_run[i][side], 1,
					(double)op_call_quantile(row, quantiles[i].share));
	}
	return err;
}

static struct op_error *sides_fill(struct sides *sides, const struct op_comparison *comparison,
				   const struct op_view *view)
{
	struct op_quantiles risk = { .risk = RISK };
	struct op_error *err;

	sides->before.profile = &comparison->profiles[0];
	sides->after.profile = &comparison->profiles[1];
	err = op_call_tally_fill(&sides->before) ?: op_call_tally_fill(&sides->after);
	err = err ?: choose_calls(sides, view->threshold);
	for (int side = 0; side < 2; side++) {
		op_array_for_each(run, &comparison->profiles[side].session.runs)
			err = err ?: add_run(sides, side, run);
	}
	op_array_for_each(call, &sides->calls) {
		for (size_t i = 0; !err && i < ARRAY_SIZE(quantiles); i++)
			call->verdicts[i] = verdict_of(call, i, &risk);
	}
	return err;
}

static void sides_deinit(struct sides *sides)
{
	op_call_tally_deinit(&sides->before);
	op_call_tally_deinit(&sides->after);
	free(sides->calls.items);
}

static void print_call(const struct call *call, FILE *out)
{
	const struct op_call_row *before = call->before, *after = call->after;
	char old[OP_AMOUNT_SIZE], new[OP_AMOUNT_SIZE];

	fprintf(out, "%9" PRIu64 " %9" PRIu64 "  calls of ", before->all.count, after->all.count);
	op_print_text(out, call->name);
	fputc('\n', out);
	for (size_t i = 0; before->all.count && after->all.count && i < ARRAY_SIZE(quantiles); i++)
		fprintf(out, "%9s %9s    %-7s %s\n",
			op_latency_text(old, op_call_quantile(before, quantiles[i].share)),
			op_latency_text(new, op_call_quantile(after, quantiles[i].share)),
			quantiles[i].title, call->verdicts[i]);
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
	op_array_for_each(call, &sides.calls)
		print_call(call, view->out);
	return NULL;
}

static json_t *call_json(const struct call *call, struct op_profile *profile)
{
	const struct op_call_row *before = call->before, *after = call->after;
	json_t *object =
		json_pack("{so so so}", "name", op_json_text(call->name), "before",
			  before->key.name[0] ? op_latency_json(before) : json_null(), "after",
			  after->key.name[0] ? op_latency_json(after) : json_null());

	for (size_t i = 0; i < ARRAY_SIZE(quantiles); i++)
		profile->no_memory |= json_object_set_new(object, quantiles[i].field,
							  json_string(call->verdicts[i])) != 0;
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
	op_array_for_each(call, &sides.calls)
		comparison->profiles->no_memory |=
			json_array_append_new(list, call_json(call, sides.after.profile)) != 0;
	return op_json_print(json_pack("{so so so}", "before",
				       op_json_header(&comparison->profiles[0]), "after",
				       op_json_header(&comparison->profiles[1]), "rows", list),
			     view->out);
}
