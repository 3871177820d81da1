// SPDX-License-Identifier: GPL-2.0-or-later
/* --memory: who has allocated the kernel's memory, and who still has it. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/memory_tally.h"
#include "lib/profile/names.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/memory.h"
#include "lib/render/rows.h"

/* Unless a threshold is given, a row needs this percentage of its group's live or allocated bytes.
 */
#define DEFAULT_THRESHOLD 1.0
#define FUNCTIONS_IN_TEXT 2
#define MAX_PADDING 40
#define MIN_GROWTH_SHOWN (1 << 20)
/* The other groups get this share of the rows that the kernel's own memory has. */
#define LIMIT_DIVISOR 4

static const char *const meminfo_names[OP_NR_MEMORY_KINDS] = {
	[OP_MEMORY_SLAB] = "SUnreclaim",	  [OP_MEMORY_PAGES] = "other pages",
	[OP_MEMORY_VMALLOC] = "VmallocUsed",	  [OP_MEMORY_PERCPU] = "Percpu",
	[OP_MEMORY_RECLAIMABLE] = "SReclaimable", [OP_MEMORY_PAGE_CACHE] = "Cached and Buffers",
	[OP_MEMORY_USER] = "AnonPages",
};

struct report {
	struct op_memory_tally tally;
	const struct op_view *view;
	int axes[OP_NR_PUBLIC_AXES + 1]; /* ends with -1 */
	size_t widths[OP_NR_PUBLIC_AXES];
};

#define _cleanup_report_ _cleanup_(end_report)

static void end_report(struct report *report)
{
	op_memory_tally_deinit(&report->tally);
}

/* Without --by, a row is a cache and the first @depth functions of a stack. */
static struct op_error *begin_report(struct report *report, struct op_profile *profile,
				     const struct op_view *view, unsigned int depth)
{
	*report = (struct report){
		.tally = { .profile = profile, .axes = OP_AXIS(CACHE), .max_depth = depth },
		.view = view,
		.axes = { OP_BY_CACHE, -1 }
	};
	if (view->axes[0] >= 0) {
		report->tally.axes = op_view_list_axes(view, report->axes);
		report->tally.max_depth = 0;
	}
	return op_memory_tally_fill(&report->tally);
}

static bool reaches(const struct report *report, const struct op_memory_row *row, double threshold)
{
	const struct op_memory_row *total = &report->tally.totals[row->key.group];

	return row->keeps_growing || op_percent(row->live.bytes, total->live.bytes) >= threshold ||
		op_percent(row->allocated.bytes, total->allocated.bytes) >= threshold;
}

static const char *text_of(const struct report *report, const struct op_memory_row *row, int axis)
{
	return row ?
		op_key_text(report->tally.profile, &row->key.axes, axis, report->view->long_names) :
		op_axis_names[axis];
}

/* With no @row, the titles. */
static void print_names(const struct report *report, const struct op_memory_row *row)
{
	struct op_profile *profile = report->tally.profile;
	FILE *out = report->view->out;
	u32 frame = row ? row->frame : OP_NONE;

	for (const int *axis = report->axes; *axis >= 0; axis++) {
		if (axis[1] >= 0 || report->tally.max_depth)
			op_print_padded(out, text_of(report, row, *axis),
					report->widths[*axis] + 2);
		else
			op_print_text(out, text_of(report, row, *axis));
	}
	fputs(!row && report->tally.max_depth ? "function" : "", out);
	for (u32 i = 0; row && i < row->depth; i++, frame = op_frame_caller(profile, frame)) {
		fputs(i ? " <- " : "", out);
		op_print_text(out, op_function_label(profile, op_frame_function(profile, frame)));
	}
	fputs(row && row->keeps_growing ? "  (keeps growing)\n" : "\n", out);
}

/* An estimate has two digits, and all have their thousands marked. */
static const char *count_text(char text[2 * OP_AMOUNT_SIZE], const struct op_bytes_estimate *sum)
{
	double unit = sum->sampled ? pow(10, fmax(floor(log10((double)sum->count + 1)) - 1, 0)) : 1;
	char digits[OP_AMOUNT_SIZE], *at = stpcpy(text, sum->sampled ? "~" : "");
	int length =
		snprintf(digits, sizeof(digits), "%.0f", round((double)sum->count / unit) * unit);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return text;
}

static void print_figures(const struct report *report, const struct op_memory_row *row)
{
	const struct op_profile *profile = report->tally.profile;
	char live[OP_AMOUNT_SIZE], margin[OP_AMOUNT_SIZE], allocated[OP_AMOUNT_SIZE];
	u64 above = op_bytes_estimate_range(profile, &row->live).high - row->live.bytes;
	char count[2 * OP_AMOUNT_SIZE];

	fprintf(report->view->out, "%9s %9s  %10s %11s  ",
		profile->memory.knows_live ? op_bytes_text(live, row->live.bytes) : "unknown",
		profile->memory.knows_live && above ? op_bytes_text(margin, above) : "",
		op_bytes_text(allocated, row->allocated.bytes), count_text(count, &row->allocated));
}

static void add_to(struct op_bytes_estimate *sum, const struct op_bytes_estimate *part)
{
	sum->bytes += part->bytes;
	sum->count += part->count;
	sum->sampled += part->sampled;
}

static double threshold_of(const struct report *report)
{
	if (report->view->has_threshold || (report->tally.axes & OP_AXIS(TIME)))
		return report->view->threshold;
	return DEFAULT_THRESHOLD;
}

static void print_group(const struct report *report, enum op_memory_group group, size_t limit)
{
	static const char *const titles[OP_NR_MEMORY_GROUPS] = {
		"", "Reclaimable slab, which the kernel shrinks when it needs room\n",
		"The page cache, with tmpfs\n", "Pages of processes\n",
		"Memory of any of those kinds, whose records were lost\n"
	};
	FILE *out = report->view->out;
	struct op_memory_row rest = {};
	size_t shown = 0, hidden = 0;

	if (!report->tally.totals[group].allocated.bytes && !report->tally.totals[group].live.bytes)
		return;
	if (!report->view->no_header) {
		fprintf(out, "\n%s%9s %9s  %10s %11s  ", titles[group], "live", "+/-", "allocated",
			"count");
		print_names(report, NULL);
	}
	op_array_for_each(row, &report->tally.rows) {
		if ((*row)->key.group != group)
			continue;
		if (shown < limit && reaches(report, *row, threshold_of(report))) {
			shown++;
			print_figures(report, *row);
			print_names(report, *row);
			continue;
		}
		hidden++;
		add_to(&rest.live, &(*row)->live);
		add_to(&rest.allocated, &(*row)->allocated);
	}
	if (!hidden || report->view->no_header)
		return;
	print_figures(report, &rest);
	fprintf(out, "in %zu smaller row%s\n", hidden, hidden > 1 ? "s" : "");
}

/* Older memory that was freed lessens the growth, so the rows can have more than all of it. */
static void print_meminfo(const struct op_memory *memory, FILE *out)
{
	char growth[OP_AMOUNT_SIZE + 1], live[OP_AMOUNT_SIZE];
	bool is_first = true;

	for (int kind = 0; memory->has_meminfo && kind < OP_MEMORY_UNKNOWN; kind++) {
		double grown = memory->growth[kind];

		if (grown < MIN_GROWTH_SHOWN && memory->live[kind] < MIN_GROWTH_SHOWN)
			continue;
		if (is_first)
			fputs("\n   growth      live  explained  in /proc/meminfo; of all tasks, the profiler too\n",
			      out);
		is_first = false;
		growth[0] = grown < 0 ? '-' : '+';
		op_bytes_text(growth + 1, (u64)fmin(fabs(grown), (double)INT64_MAX));
		fprintf(out, "%9s %9s  %8.0f%%  %s\n", growth,
			op_bytes_text(live, memory->live[kind]),
			grown > 0 ? fmin(100 * (double)memory->live[kind] / grown, 100) : 100,
			meminfo_names[kind]);
	}
	op_array_for_each(name, &memory->hidden) {
		fputs(name == memory->hidden.items ? "\nThis kernel hides what comes from " :
						     " and ",
		      out);
		op_print_text(out, *name);
	}
	fputs(memory->hidden.count ? ".\n" : "", out);
}

struct op_error *op_memory_print(struct op_profile *profile, const struct op_view *view,
				 size_t limit, const char **top)
{
	_cleanup_report_ struct report report;
	struct op_error *err = begin_report(&report, profile, view, FUNCTIONS_IN_TEXT);
	const struct op_memory_row *most = NULL;

	if (err)
		return err;
	for (const int *axis = report.axes; *axis >= 0; axis++) {
		report.widths[*axis] = strlen(op_axis_names[*axis]);
		op_array_for_each(row, &report.tally.rows) {
			if (reaches(&report, *row, threshold_of(&report)))
				report.widths[*axis] = MAX(
					report.widths[*axis],
					MIN(strlen(text_of(&report, *row, *axis)), MAX_PADDING));
		}
	}
	for (int group = 0; group < OP_NR_MEMORY_GROUPS; group++)
		print_group(&report, group, group ? limit / LIMIT_DIVISOR : limit);
	if (!view->no_header)
		print_meminfo(&profile->memory, view->out);
	op_array_for_each(row, &report.tally.rows) {
		if ((*row)->key.group < OP_GROUP_PAGE_CACHE &&
		    (*row)->live.bytes > (most ? most->live.bytes : 0))
			most = *row;
	}
	*top = most && op_frame_function(profile, most->frame)->symbol.name ?
		op_frame_function(profile, most->frame)->name :
		NULL;
	return NULL;
}

struct op_error *op_render_memory(struct op_profile *profile, const struct op_view *view)
{
	if (!view->no_header) {
		op_header_print(profile, "", view->out);
		op_warnings_print(profile, "", view->out);
	}
	return op_memory_print(profile, view, SIZE_MAX, &(const char *){ NULL });
}

static json_t *if_known(const struct op_profile *profile, u64 live)
{
	return profile->memory.knows_live ? json_integer((json_int_t)live) : json_null();
}

static int add_stack(json_t *object, struct op_profile *profile, const struct op_memory_row *row)
{
	const struct op_function *function = op_frame_function(profile, row->frame);
	json_t *stack = op_json_stack(profile, row->frame);

	while (json_array_size(stack) > row->depth)
		json_array_remove(stack, 0);
	return json_object_update_new(
		object,
		json_pack("{so so ss so}", "symbol", op_json_text(function->name), "image",
			  op_json_text(op_function_image(profile, function)->name), "kind",
			  op_memory_kind_names[row->kind], "stack", stack));
}

static json_t *make_row(const struct report *report, const struct op_memory_row *row)
{
	struct op_profile *profile = report->tally.profile;
	struct op_bytes_range live = op_bytes_estimate_range(profile, &row->live),
			      allocated = op_bytes_estimate_range(profile, &row->allocated);
	json_t *object = json_pack(
		"{so so so so sI sI sI sI sb sb ss}", "live_bytes",
		if_known(profile, row->live.bytes), "live_low", if_known(profile, live.low),
		"live_high", if_known(profile, live.high), "live_count",
		if_known(profile, row->live.count), "bytes", (json_int_t)row->allocated.bytes,
		"bytes_low", (json_int_t)allocated.low, "bytes_high", (json_int_t)allocated.high,
		"count", (json_int_t)row->allocated.count, "estimated",
		row->allocated.sampled || row->live.sampled, "growing", row->keeps_growing, "group",
		op_memory_group_names[row->key.group]);
	int failed = row->depth ? add_stack(object, profile, row) : 0;

	for (const int *axis = report->axes; *axis >= 0; axis++)
		failed |= op_json_add_axis(object, profile, &row->key.axes, *axis, report->view);
	profile->no_memory |= failed != 0;
	return object;
}

static json_t *make_facts(const struct op_memory *memory)
{
	json_t *meminfo = json_array(), *hidden = json_array();

	for (int kind = 0; memory->has_meminfo && kind < OP_MEMORY_UNKNOWN; kind++)
		json_array_append_new(meminfo,
				      json_pack("{ss ss sI sI}", "kind", op_memory_kind_names[kind],
						"name", meminfo_names[kind], "growth_bytes",
						(json_int_t)llround(memory->growth[kind]),
						"live_bytes", (json_int_t)memory->live[kind]));
	op_array_for_each(name, &memory->hidden)
		json_array_append_new(hidden, op_json_text(*name));
	return json_pack("{sI so so}", "step", (json_int_t)memory->step, "meminfo", meminfo,
			 "hidden", hidden);
}

struct op_error *op_render_memory_json(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_report_ struct report report;
	struct op_error *err = begin_report(&report, profile, view, UINT32_MAX);
	json_t *root, *rows;

	if (err)
		return err;
	root = op_json_header(profile);
	rows = json_array();
	op_array_for_each(row, &report.tally.rows)
		profile->no_memory |= reaches(&report, *row, view->threshold) &&
			json_array_append_new(rows, make_row(&report, *row));
	profile->no_memory |= (json_object_update_new(root, make_facts(&profile->memory)) |
			       json_object_set_new(root, "rows", rows)) != 0;
	return op_json_print(root, view->out);
}
