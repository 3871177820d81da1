// SPDX-License-Identifier: GPL-2.0-or-later
/* The list of --stalls, as text and as JSON. */
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/stalls.h"

#define MAX_SHOWN 20
#define MENTIONED_NS (10 * NSEC_PER_MSEC)

static const char *symbol_of(struct op_profile *profile, const struct op_stall *stall)
{
	return op_function_label(profile, op_frame_function(profile, stall->frame));
}

static const char *command_of(const struct op_profile *profile, const struct op_stall *stall)
{
	return profile->session.tasks.items[stall->task].command;
}

static double seconds(s64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static struct op_error *find(struct op_profile *profile, op_stalls *ret)
{
	struct op_error *err = op_stalls_find(profile, ret);

	if (err || op_stalls_are_recorded(profile))
		return err;
	return op_error_hint(
		op_error_new("stalls were not looked for in %s",
			     op_profile_last_run(profile)->path),
		"record with 'opcontrol --run' or 'opcontrol --start --timeline', and without --event");
}

/* A stack is shown once, under the longest stall that has it. */
static void print_callers(struct op_profile *profile, const struct op_stall *stall,
			  struct op_table *shown, FILE *out)
{
	u32 known = shown->count;

	op_stack_number(profile, shown, stall->frame);
	for (u32 frame = op_frame_caller(profile, stall->frame);
	     shown->count > known && frame != OP_NONE; frame = op_frame_caller(profile, frame)) {
		fprintf(out, "%72s<- ", "");
		op_print_text(out, op_function_label(profile, op_frame_function(profile, frame)));
		fputc('\n', out);
	}
}

static void print_row(struct op_profile *profile, const struct op_stall *stall, FILE *out)
{
	char length[OP_AMOUNT_SIZE], uncertainty[OP_AMOUNT_SIZE], other[OP_AMOUNT_SIZE];

	fprintf(out, "%8.3f %9s %8s %9s %4u  %-10s  ", seconds(stall->start),
		op_duration_text(length, stall->row->ns),
		op_duration_text(uncertainty, stall->row->uncertainty_ns),
		stall->period ? op_duration_text(other, stall->period) : "-", stall->row->cpu,
		stall->row->irqs_off ? "irqs off" : "no resched");
	op_print_padded(out, command_of(profile, stall), OP_COMM_SIZE);
	op_print_text(out, symbol_of(profile, stall));
	if (stall->row->lost_ns)
		fprintf(out, " (and for %s the CPU did not run)",
			op_duration_text(other, stall->row->lost_ns));
	fputc('\n', out);
}

/* The threshold is a percentage of the longest stall. */
static size_t count_shown(const op_stalls *stalls, const struct op_view *view, size_t limit)
{
	size_t count = 0;

	while (count < MIN(stalls->count, view->has_threshold ? SIZE_MAX : limit) &&
	       op_percent(stalls->items[count].row->ns, stalls->items[0].row->ns) >=
		       view->threshold)
		count++;
	return count;
}

static void print_list(struct op_profile *profile, const op_stalls *stalls,
		       const struct op_view *view)
{
	_cleanup_table_ struct op_table stacks = OP_STACK_NUMBERS;
	size_t shown = count_shown(stalls, view, MAX_SHOWN);
	FILE *out = view->out;

	if (!view->no_header) {
		op_header_print(profile, "", out);
		op_warnings_print(profile, "", out);
		fputs(shown ? "\n start s    length      +/-     every  cpu  kind        command         function\n" :
			      "\nNo CPU stalled for as long as two ticks.\n",
		      out);
	}
	for (size_t i = 0; i < shown; i++) {
		print_row(profile, &stalls->items[i], out);
		if (!view->no_header)
			print_callers(profile, &stalls->items[i], &stacks, out);
	}
	if (shown < stalls->count && !view->no_header)
		fprintf(out, "and %zu shorter ones; -t 0 lists them all\n", stalls->count - shown);
}

struct op_error *op_render_stalls(struct op_profile *profile, const struct op_view *view)
{
	op_stalls stalls = {};
	struct op_error *err = find(profile, &stalls);

	if (!err)
		print_list(profile, &stalls, view);
	free(stalls.items);
	return err;
}

struct op_error *op_stalls_mention(struct op_profile *profile, FILE *out, bool *has_any)
{
	op_stalls stalls = {};
	struct op_error *err = op_stalls_find(profile, &stalls);
	const struct op_stall *longest = stalls.items;
	char text[OP_AMOUNT_SIZE];
	size_t count = 0;

	while (!err && count < stalls.count && stalls.items[count].row->ns > MENTIONED_NS)
		count++;
	*has_any = count;
	if (count) {
		fprintf(out, "Stalls:   %zu over 10 ms; the longest is %s %s in ", count,
			op_duration_text(text, longest->row->ns),
			longest->row->irqs_off ? "with interrupts off" : "without scheduling");
		op_print_text(out, symbol_of(profile, longest));
		if (longest->period)
			fprintf(out, ", every %s", op_duration_text(text, longest->period));
		fputc('\n', out);
	}
	free(stalls.items);
	return err;
}

json_t *op_stall_json(struct op_profile *profile, const struct op_stall *stall)
{
	const struct op_stall_row *row = stall->row;

	return json_pack("{sf sf sf sf so sI sb so so so}", "start", seconds(stall->start),
			 "duration", seconds(row->ns), "uncertainty", seconds(row->uncertainty_ns),
			 "not_running", seconds(row->lost_ns), "period",
			 stall->period ? json_real(seconds(stall->period)) : json_null(), "cpu",
			 (json_int_t)row->cpu, "irqs_off", row->irqs_off, "command",
			 op_json_text(command_of(profile, stall)), "symbol",
			 op_json_text(symbol_of(profile, stall)), "stack",
			 op_json_stack(profile, stall->frame));
}

struct op_error *op_render_stalls_json(struct op_profile *profile, const struct op_view *view)
{
	op_stalls stalls = {};
	struct op_error *err = find(profile, &stalls);
	json_t *root = err ? NULL : op_json_header(profile), *list = json_array();
	size_t shown = err ? 0 : count_shown(&stalls, view, SIZE_MAX);

	for (size_t i = 0; i < shown; i++)
		profile->no_memory |=
			json_array_append_new(list, op_stall_json(profile, &stalls.items[i])) != 0;
	profile->no_memory |= json_object_set_new(root, "rows", list) != 0 && !err;
	free(stalls.items);
	return err ?: op_json_print(root, view->out);
}
