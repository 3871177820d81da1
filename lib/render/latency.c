// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of --calls, as text and as JSON. */
#include "lib/base/text.h"
#include "lib/profile/call_parts.h"
#include "lib/profile/names.h"
#include "lib/profile/spans.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/latency.h"

#define MAX_ROWS 30
#define MAX_SLOWEST 10
#define MAX_PARTS 10
/* The line below a row has so many parts, if they have so much of the slow calls' time. */
#define MAX_REASONS 3
#define MIN_REASON_PERCENT 10
#define DISTURBED "our own samples have lengthened some of these; lower --frequency"
#define BAR_WIDTH 40
#define CLASSES_IN_BAR (OP_CLASSES_IN_OCTAVE / 2)

struct report {
	struct op_call_tally tally;
	struct op_call_reasons *reasons;
};

static struct op_error *report_fill(struct report *report)
{
	struct op_error *err = op_call_tally_fill(&report->tally);

	report->reasons = err ? NULL : op_call_reasons_find(&report->tally);
	return err ?: report->reasons ? NULL : op_error_no_memory();
}

static void report_deinit(struct report *report)
{
	op_call_reasons_free(&report->tally, report->reasons);
	op_call_tally_deinit(&report->tally);
}

static const struct op_call_reasons *reasons_of(const struct report *report,
						const struct op_call_row *row)
{
	return &report->reasons[op_table_number(&report->tally.table, row)];
}

static const char *place_of(struct op_profile *profile, const struct op_call_part *part)
{
	return op_function_label(profile, op_frame_function(profile, part->frame));
}

static void print_length(FILE *out, const struct op_call_row *row, u64 ns)
{
	char text[OP_AMOUNT_SIZE];

	fprintf(out, " %8s", row->all.count ? op_latency_text(text, ns) : "-");
}

/* Returns the time of a place with all its wakers, or 0 if an earlier part has that place. */
static u64 time_of_place(const struct op_profile *profile, const struct op_call_parts *group,
			 const struct op_call_part *part)
{
	u64 ns = 0;

	op_array_for_each(other, &group->parts) {
		if (other->lock || other->state != part->state ||
		    op_frame_function(profile, other->frame) !=
			    op_frame_function(profile, part->frame))
			continue;
		if (other < part)
			return 0;
		ns += other->ns;
	}
	return ns;
}

/* Returns the place with the most time that is not among the @count @shown, or NULL. */
static const struct op_call_part *next_reason(const struct op_profile *profile,
					      const struct op_call_parts *slow,
					      const struct op_call_part **shown, int count)
{
	const struct op_call_part *best = NULL;
	u64 most = 0;

	op_array_for_each(part, &slow->parts) {
		u64 ns = part->lock ? 0 : time_of_place(profile, slow, part);

		for (int i = 0; i < count; i++)
			ns = shown[i] == part ? 0 : ns;
		if (ns > most) {
			most = ns;
			best = part;
		}
	}
	return op_percent(most, slow->ns) >= MIN_REASON_PERCENT ? best : NULL;
}

static void print_reasons(struct op_profile *profile, const struct op_call_row *row,
			  const struct op_call_parts *slow, FILE *out)
{
	const struct op_call_part *reasons[MAX_REASONS], *part;
	int shown = 0;

	while (shown < MAX_REASONS && (part = next_reason(profile, slow, reasons, shown))) {
		double percent = op_percent(time_of_place(profile, slow, part), slow->ns);

		reasons[shown] = part;
		if (shown++)
			fputs(", ", out);
		else if (row->slow.count == 1)
			fputs("     `- the slowest: ", out);
		else
			fprintf(out, "     `- the %" PRIu64 " slowest: ", row->slow.count);
		fprintf(out, "%.0f%% %s in ", percent, op_state_names[part->state]);
		op_print_text(out, place_of(profile, part));
	}
	if (!shown && slow->is_disturbed)
		fputs("     `- the slowest: " DISTURBED "\n", out);
	fputs(shown ? "\n" : "", out);
}

static void print_row(const struct report *report, const struct op_call_row *row,
		      const struct op_view *view)
{
	FILE *out = view->out;

	fprintf(out, "%9" PRIu64, row->all.count);
	print_length(out, row, row->all.ns);
	print_length(out, row, op_call_quantile(row, 0.5));
	print_length(out, row, op_call_quantile(row, 0.99));
	print_length(out, row, op_call_quantile(row, 0.999));
	print_length(out, row, row->all.longest);
	fputs("  ", out);
	op_print_text(out, row->key.name);
	if (row->unfinished)
		fprintf(out, " (and %" PRIu64 " that did not return)", row->unfinished);
	if (row->missed)
		fprintf(out, " (and %" PRIu64 " that were missed)", row->missed);
	fputc('\n', out);
	if (!view->no_header)
		print_reasons(report->tally.profile, row, &reasons_of(report, row)->slow, out);
}

/* Adds up the classes from @first on that make one bar. */
static struct op_call_sum bar_at(const struct op_call_row *row, u32 first, u32 count)
{
	struct op_call_sum sum = {};

	for (u32 i = first; i < first + count; i++) {
		sum.count += row->classes[i].count;
		sum.ns += row->classes[i].ns;
	}
	return sum;
}

static void print_histogram(const struct op_call_row *row, FILE *out)
{
	char from[OP_AMOUNT_SIZE], time[OP_AMOUNT_SIZE];
	u32 last = op_length_class(row->all.longest);
	u64 most = 1, last_count = 0;

	for (u32 i = 0; i <= last; i += CLASSES_IN_BAR)
		most = MAX(most, bar_at(row, i, CLASSES_IN_BAR).count);
	fputs("\n     from     calls     time\n", out);
	for (u32 i = 0; i <= last; i += CLASSES_IN_BAR) {
		struct op_call_sum sum = bar_at(row, i, CLASSES_IN_BAR);
		int bar = (int)(BAR_WIDTH * op_percent(sum.count, most) / 100) + !!sum.count;

		/* One empty line stands for a gap. */
		if (!sum.count && !last_count)
			continue;
		last_count = sum.count;
		fprintf(out, "%9s %9" PRIu64 " %8s%s", op_latency_text(from, op_class_start(i)),
			sum.count, op_latency_text(time, sum.ns), bar ? "  " : "");
		while (bar--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void print_share(const struct op_call_parts *group, u64 ns, u64 calls, FILE *out)
{
	char text[OP_AMOUNT_SIZE];

	fprintf(out, "%8.1f%% %9s  ", op_percent(ns, group->ns), op_latency_text(text, ns / calls));
}

static void print_parts(struct op_profile *profile, const struct op_call_parts *group, u64 calls,
			FILE *out)
{
	size_t shown[2] = {};

	op_array_for_each(part, &group->parts) {
		if (shown[!!part->lock]++ >= MAX_PARTS || op_percent(part->ns, group->ns) < 0.5)
			continue;
		print_share(group, part->ns, calls, out);
		if (part->lock) {
			fputs("  of these, waiting for ", out);
			op_print_text(out, part->lock);
			fputs(", held by ", out);
		} else {
			fprintf(out, "%s in ", op_state_names[part->state]);
		}
		op_print_text(out, place_of(profile, part));
		fputs(part->waker ? ", woken by " : "", out);
		op_print_text(out, part->waker ?: "");
		fputc('\n', out);
	}
	if (op_percent(group->unknown_ns, group->ns) < 0.5)
		return;
	print_share(group, group->unknown_ns, calls, out);
	fputs(group->is_disturbed ? OP_UNKNOWN_NAME ": " DISTURBED "\n" : OP_UNKNOWN_NAME "\n",
	      out);
}

static const struct op_task_row *task_of(const struct op_profile *profile,
					 const struct op_span *span)
{
	return &profile->session.tasks.items[op_span_row(profile, span)->task];
}

static double start_of(const struct op_profile *profile, const struct op_span *span)
{
	u32 run = profile->session.events.items[op_span_row(profile, span)->event].run;

	return (double)(profile->timeline.run_starts[run] + span->start) / NSEC_PER_SEC;
}

static bool is_unfinished(const struct op_profile *profile, const struct op_span *span)
{
	return op_span_row(profile, span)->flags & OP_WAIT_UNFINISHED;
}

static size_t count_slowest(const struct op_profile *profile, struct op_call_row *row)
{
	size_t count = op_call_find_slowest(profile, row);

	return MIN(count, MAX_SLOWEST);
}

static void print_slowest(const struct op_profile *profile, struct op_call_row *row, FILE *out)
{
	size_t count = count_slowest(profile, row);
	char length[OP_AMOUNT_SIZE];

	fputs(count ? "\n   length     start s      tid  command\n" : "", out);
	for (size_t i = 0; i < count; i++) {
		const struct op_span *span = row->spans.items[i];

		fprintf(out, "%9s %11.6f %8u  ", op_latency_text(length, op_span_ns(span)),
			start_of(profile, span), task_of(profile, span)->tid);
		op_print_text(out, task_of(profile, span)->command);
		fputs(is_unfinished(profile, span) ? " (did not return)\n" : "\n", out);
	}
}

static void print_details(const struct report *report, struct op_call_row *row, FILE *out)
{
	const struct op_call_reasons *reasons = reasons_of(report, row);
	struct op_profile *profile = report->tally.profile;
	u64 usual = row->all.count - row->slow.count;
	char from[OP_AMOUNT_SIZE];

	if (row->all.count)
		print_histogram(row, out);
	if (row->slow.count) {
		fprintf(out, "\n    share  per call  %" PRIu64 " slow call%s, from %s on\n",
			row->slow.count, row->slow.count == 1 ? "" : "s",
			op_latency_text(from,
					MAX(op_class_start(row->first_slow),
					    (u64)profile->query->slower_than)));
		print_parts(profile, &reasons->slow, row->slow.count, out);
	}
	if (usual) {
		fprintf(out, "\n    share  per call  %" PRIu64 " usual call%s\n", usual,
			usual == 1 ? "" : "s");
		print_parts(profile, &reasons->usual, usual, out);
	}
	print_slowest(profile, row, out);
}

static bool reaches(const struct report *report, const struct op_call_row *row,
		    const struct op_view *view)
{
	return op_percent(row->all.ns, report->tally.ns) >= view->threshold;
}

struct op_error *op_latencies_print(struct op_profile *profile, const struct op_view *view,
				    size_t limit, const char **top)
{
	_cleanup_(report_deinit) struct report report = { .tally.profile = profile };
	struct op_error *err = report_fill(&report);
	bool has_details = profile->query->during && !view->no_header;
	size_t shown = 0, count = report.tally.rows.count;

	*top = !err && count ? report.tally.rows.items[0]->key.name : NULL;
	if (!err && !count && !view->no_header)
		fputs("\nNo call that was asked for was made.\n", view->out);
	for (; !err && shown < MIN(count, limit); shown++) {
		struct op_call_row *row = report.tally.rows.items[shown];

		if (!reaches(&report, row, view))
			break;
		if (!view->no_header && (!shown || has_details))
			fputs("\n    calls    total   median      p99    p99.9  longest  name\n",
			      view->out);
		print_row(&report, row, view);
		if (has_details)
			print_details(&report, row, view->out);
	}
	if (!err && shown < count && !view->no_header)
		fprintf(view->out, "and %zu more; 'opreport --calls -t 0' lists them all\n",
			count - shown);
	return err;
}

struct op_error *op_render_latencies(struct op_profile *profile, const struct op_view *view)
{
	const char *top;

	if (!view->no_header && op_calls_can_be_counted(profile->query)) {
		op_header_print(profile, "", view->out);
		op_warnings_print(profile, "", view->out);
	}
	return op_latencies_print(profile, view, view->has_threshold ? SIZE_MAX : MAX_ROWS, &top);
}

/* This takes @item, and frees both on a failure. Either may be NULL. */
static json_t *append(json_t *list, json_t *item)
{
	if (!json_array_append_new(list, item))
		return list;
	json_decref(list);
	return NULL;
}

json_t *op_latency_json(const struct op_call_row *row)
{
	json_t *spread = json_array();

	for (u32 i = 0; i < OP_NR_CALL_CLASSES; i++) {
		if (row->classes[i].count)
			spread = append(spread,
					json_pack("{sI sI sI}", "from_ns",
						  (json_int_t)op_class_start(i), "count",
						  (json_int_t)row->classes[i].count, "ns",
						  (json_int_t)row->classes[i].ns));
	}
	return json_pack("{so so sI sI sI sI sI sI sI sI so}", "name", op_json_text(row->key.name),
			 "kind", op_json_text(row->key.kind), "count", (json_int_t)row->all.count,
			 "ns", (json_int_t)row->all.ns, "p50_ns",
			 (json_int_t)op_call_quantile(row, 0.5), "p99_ns",
			 (json_int_t)op_call_quantile(row, 0.99), "p999_ns",
			 (json_int_t)op_call_quantile(row, 0.999), "max_ns",
			 (json_int_t)row->all.longest, "unfinished", (json_int_t)row->unfinished,
			 "missed", (json_int_t)row->missed, "spread", spread);
}

static json_t *parts_json(struct op_profile *profile, const struct op_call_parts *group, u64 count,
			  u64 from_ns)
{
	json_t *lists[2] = { json_array(), json_array() };

	op_array_for_each(part, &group->parts) {
		json_t *entry =
			json_pack("{so sI sI sb so}", "symbol",
				  op_json_text(place_of(profile, part)), "ns", (json_int_t)part->ns,
				  "observations", (json_int_t)part->observations, "estimated",
				  part->is_estimated, "stack", op_json_stack(profile, part->frame));

		profile->no_memory |=
			json_object_update_new(
				entry,
				part->lock ? json_pack("{so}", "lock", op_json_text(part->lock)) :
					     json_pack("{ss so}", "state",
						       op_state_names[part->state], "waker",
						       part->waker ? op_json_text(part->waker) :
								     json_null())) != 0;
		lists[!!part->lock] = append(lists[!!part->lock], entry);
	}
	return json_pack("{sI sI sI sI sb so so}", "from_ns", (json_int_t)from_ns, "count",
			 (json_int_t)count, "ns", (json_int_t)group->ns, "unknown_ns",
			 (json_int_t)group->unknown_ns, "disturbed", group->is_disturbed, "parts",
			 lists[0], "holders", lists[1]);
}

static json_t *slowest_json(const struct op_profile *profile, struct op_call_row *row)
{
	size_t count = count_slowest(profile, row);
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct op_span *span = row->spans.items[i];

		list = append(list,
			      json_pack("{sI sf sI so sb}", "ns", (json_int_t)op_span_ns(span),
					"start", start_of(profile, span), "tid",
					(json_int_t)task_of(profile, span)->tid, "command",
					op_json_text(task_of(profile, span)->command), "unfinished",
					is_unfinished(profile, span)));
	}
	return list;
}

static json_t *row_json(const struct report *report, struct op_call_row *row)
{
	const struct op_call_reasons *reasons = reasons_of(report, row);
	struct op_profile *profile = report->tally.profile;
	json_t *object = op_latency_json(row);

	profile->no_memory |= json_object_update_new(
				      object,
				      json_pack("{so so so}", "slow",
						parts_json(profile, &reasons->slow, row->slow.count,
							   op_class_start(row->first_slow)),
						"usual",
						parts_json(profile, &reasons->usual,
							   row->all.count - row->slow.count, 0),
						"slowest", slowest_json(profile, row))) != 0;
	return object;
}

struct op_error *op_render_latencies_json(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_(report_deinit) struct report report = { .tally.profile = profile };
	struct op_error *err = report_fill(&report);
	json_t *root, *list;

	if (err)
		return err;
	root = op_json_header(profile);
	list = json_array();
	op_array_for_each(row, &report.tally.rows) {
		if (reaches(&report, *row, view))
			list = append(list, row_json(&report, *row));
	}
	profile->no_memory |= json_object_set_new(root, "rows", list) != 0;
	return op_json_print(root, view->out);
}
