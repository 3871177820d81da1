// SPDX-License-Identifier: GPL-2.0-or-later
/* The list of --stalls, as text and as JSON. */
#include "lib/base/text.h"
#include "lib/profile/names.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/json.h"
#include "lib/render/stalls.h"

#define MAX_SHOWN 20
#define MAX_GROUPS 10
#define MAX_CALLERS 6
#define CALLERS_IN_LINE 3
#define INDENT "          "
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

/* Stalls that would look the same in the list, but for their times and CPUs. */
struct group {
	struct {
		const char *command;
		u32 irqs_off;
		u32 functions[MAX_CALLERS + 1];
	} key;
	const struct op_stall *longest;
	s64 shortest_ns;
	s64 all_ns;
	size_t count;
};

static void print_callers(struct op_profile *profile, const struct op_stall *stall, FILE *out)
{
	u32 frame = op_frame_caller(profile, stall->frame);

	for (int i = 0; frame != OP_NONE; i++, frame = op_frame_caller(profile, frame)) {
		if (i == MAX_CALLERS) {
			fputs(" <- ...", out);
			break;
		}
		fprintf(out, "%s <- ", i % CALLERS_IN_LINE ? "" : "\n" INDENT);
		op_print_text(out, op_function_label(profile, op_frame_function(profile, frame)));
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

static void add_to_group(struct op_profile *profile, struct op_table *groups,
			 const struct op_stall *stall)
{
	struct group *group,
		wanted = { .key = { command_of(profile, stall), stall->row->irqs_off, {} } };
	u32 frame = stall->frame;

	for (int i = 0; i <= MAX_CALLERS && frame != OP_NONE; i++) {
		wanted.key.functions[i] = op_frame_site(profile, frame)->function + 1;
		frame = op_frame_caller(profile, frame);
	}
	group = op_table_get(groups, &wanted.key);
	profile->no_memory |= !group;
	if (!group)
		return;
	group->longest = group->longest ?: stall;
	group->shortest_ns = stall->row->ns;
	group->all_ns += MIN(stall->row->ns, INT64_MAX - group->all_ns);
	group->count++;
}

static void print_group(struct op_profile *profile, const struct group *group, FILE *out)
{
	char shortest[OP_AMOUNT_SIZE], all[OP_AMOUNT_SIZE];

	print_row(profile, group->longest, out);
	print_callers(profile, group->longest, out);
	if (group->count > 1)
		fprintf(out,
			"\n" INDENT " the longest of %zu like it; the shortest took %s, and all %s",
			group->count, op_duration_text(shortest, group->shortest_ns),
			op_duration_text(all, group->all_ns));
	fputc('\n', out);
}

static void print_groups(struct op_profile *profile, const op_stalls *stalls,
			 const struct op_view *view)
{
	_cleanup_table_ struct op_table groups = OP_TABLE(struct group);
	size_t left = stalls->count, count = count_shown(stalls, view, SIZE_MAX);
	FILE *out = view->out;

	for (size_t i = 0; i < count; i++)
		add_to_group(profile, &groups, &stalls->items[i]);
	op_header_print(profile, "", out);
	op_warnings_print(profile, "", out);
	fputs(count ? "\n start s    length      +/-     every  cpu  kind        command         function\n" :
		      "\nNo CPU stalled for as long as two ticks.\n",
	      out);
	for (u32 i = 0; i < groups.count && (view->has_threshold || i < MAX_GROUPS); i++) {
		const struct group *group = op_table_at(&groups, i);

		print_group(profile, group, out);
		left -= group->count;
	}
	if (left)
		fprintf(out, "and %zu others; -t 0 has them too\n", left);
	if (groups.count < count)
		fputs("--no-header -t 0 lists each stall, and --format=json has whole stacks.\n",
		      out);
}

static void print_list(struct op_profile *profile, const op_stalls *stalls,
		       const struct op_view *view)
{
	size_t shown = count_shown(stalls, view, MAX_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		print_row(profile, &stalls->items[i], view->out);
		fputc('\n', view->out);
	}
}

struct op_error *op_render_stalls(struct op_profile *profile, const struct op_view *view)
{
	op_stalls stalls = {};
	struct op_error *err = find(profile, &stalls);

	if (!err)
		(view->no_header ? print_list : print_groups)(profile, &stalls, view);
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
