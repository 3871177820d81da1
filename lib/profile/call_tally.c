// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "lib/profile/call_tally.h"
#include "lib/profile/spans.h"

/* A slow call is among the slowest hundredth, and takes at least so many medians. */
#define SLOW_SHARE 0.99
#define SLOW_FACTOR 2

bool op_calls_can_be_counted(const struct op_query *query)
{
	return !op_query_has_slice(query) && !op_spec_names_threads_or_cpus(&query->spec) &&
		!query->under && !query->include_symbols && !query->exclude_symbols;
}

static void add_to(struct op_call_sum *sum, struct op_call_sum more)
{
	sum->count += more.count;
	sum->ns += more.ns;
	sum->longest = MAX(sum->longest, more.longest);
}

static bool add_row(struct op_call_tally *tally, const struct op_sample_row *sample)
{
	const struct op_profile *profile = tally->profile;
	const struct op_object_row *call = op_span_object(profile, sample);
	struct op_call_row *row =
		op_table_get(&tally->table, (const char *[]){ call->name, call->kind });
	struct op_call_sum sum = { sample->count, op_sample_weight(sample),
				   profile->session.details.items[sample->detail].longest };

	if (!row)
		return false;
	if (op_row_sees(profile, sample, OP_SEES_CALLS))
		tally->of_row[sample->stored_row] = op_table_number(&tally->table, row) + 1;
	else if (sample->flags & OP_WAIT_UNFINISHED)
		row->unfinished += sample->count;
	else if (sample->flags & OP_CALLS_MISSED)
		row->missed += sample->count;
	else
		add_to(&row->classes[op_length_class(sum.longest)], sum);
	return true;
}

static void sum_up(struct op_call_row *row, s64 slower_than)
{
	u64 slow_ns;

	for (u32 i = 0; i < OP_NR_CALL_CLASSES; i++) {
		/* The limit may cut a class in two, which then goes by its mean. */
		if (row->classes[i].ns / MAX(row->classes[i].count, 1) <= (u64)slower_than)
			row->classes[i] = (struct op_call_sum){};
		add_to(&row->all, row->classes[i]);
	}
	slow_ns = MAX(op_call_quantile(row, SLOW_SHARE), SLOW_FACTOR * op_call_quantile(row, 0.5));
	row->first_slow = slower_than ? 0 : op_length_class(slow_ns);
	for (u32 i = row->first_slow; i < OP_NR_CALL_CLASSES; i++)
		add_to(&row->slow, row->classes[i]);
}

static int compare_rows(const void *left, const void *right, void *context _unused_)
{
	const struct op_call_row *a = *(struct op_call_row *const *)left,
				 *b = *(struct op_call_row *const *)right;

	return COMPARE(b->all.ns, a->all.ns) ?: strcmp(a->key.name, b->key.name);
}

struct op_error *op_call_tally_fill(struct op_call_tally *tally)
{
	const struct op_profile *profile = tally->profile;
	bool whole;

	tally->table = OP_TABLE(struct op_call_row);
	if (!op_calls_can_be_counted(profile->query))
		return op_error_hint(
			op_error_new(
				"calls are counted by command, and not by time, thread, CPU or stack"),
			"choose them with --comm, --cgroup, --context or --workload; --during goes with any filter");
	tally->of_row = calloc(profile->session.samples.count + 1, sizeof(u32));
	whole = tally->of_row;
	op_array_for_each(sample, &profile->selection.calls) {
		u32 run = op_sample_run(&profile->session, sample);

		if (!tally->only_run || tally->only_run == &profile->session.runs.items[run])
			whole = whole && add_row(tally, sample);
	}
	op_array_for_each(span, &profile->spans.all) {
		struct op_call_row *row = whole ? op_call_row_of(tally, span) : NULL;

		if (row && op_span_ns(span) > (u64)profile->query->slower_than)
			whole = op_array_push(&row->spans, span);
	}
	for (u32 i = 0; whole && i < tally->table.count; i++) {
		struct op_call_row *row = op_table_at(&tally->table, i);

		sum_up(row, profile->query->slower_than);
		tally->ns += row->all.ns;
		if (row->all.count || row->unfinished || row->missed)
			whole = op_array_push(&tally->rows, row);
	}
	op_array_sort(&tally->rows, compare_rows, NULL);
	return whole ? NULL : op_error_no_memory();
}

void op_call_tally_deinit(struct op_call_tally *tally)
{
	for (u32 i = 0; i < tally->table.count; i++)
		free(((struct op_call_row *)op_table_at(&tally->table, i))->spans.items);
	op_table_clear(&tally->table);
	free(tally->rows.items);
	free(tally->of_row);
}

u64 op_call_at_rank(const struct op_call_row *row, u64 rank)
{
	for (u32 i = 0; i < OP_NR_CALL_CLASSES; i++) {
		const struct op_call_sum *class = &row->classes[i];

		if (rank < class->count)
			return op_class_start(i) + (class->longest - op_class_start(i)) / 2;
		if (rank == class->count)
			return class->longest;
		rank -= class->count;
	}
	return row->all.longest;
}

u64 op_call_quantile(const struct op_call_row *row, double share)
{
	/* The small amount keeps 0.99 of 100 from being rounded up to 100. */
	return op_call_at_rank(row, MAX((u64)ceil(share * (double)row->all.count - 1e-6), 1));
}

static int compare_spans(const void *left, const void *right, void *context _unused_)
{
	const struct op_span *a = *(const struct op_span *const *)left,
			     *b = *(const struct op_span *const *)right;

	return COMPARE(op_span_ns(b), op_span_ns(a)) ?: COMPARE(a, b);
}

size_t op_call_find_slowest(const struct op_profile *profile, struct op_call_row *row)
{
	u64 seen[OP_NR_CALL_CLASSES] = {}, sure_from = 0;
	size_t count = 0;

	op_array_sort(&row->spans, compare_spans, NULL);
	op_array_for_each(span, &row->spans)
		seen[op_length_class(op_span_ns(*span))] +=
			!(op_span_row(profile, *span)->flags & OP_WAIT_UNFINISHED);
	for (u32 i = 0; i < OP_NR_CALL_CLASSES; i++)
		sure_from = seen[i] < row->classes[i].count ? row->classes[i].longest : sure_from;
	while (count < row->spans.count && op_span_ns(row->spans.items[count]) >= sure_from)
		count++;
	return count;
}
