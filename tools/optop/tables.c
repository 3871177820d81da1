// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/call_tally.h"
#include "lib/profile/lock_tally.h"
#include "lib/profile/memory_tally.h"
#include "lib/profile/names.h"
#include "lib/profile/stalls.h"
#include "lib/profile/wait_tally.h"
#include "lib/render/amount.h"
#include "lib/render/locks.h"
#include "lib/render/rows.h"
#include "lib/render/waits.h"
#include "tools/optop/tables.h"

#define TEXT ((char[OP_AMOUNT_SIZE]){})

static const char *label_of(struct op_sheet *sheet, struct op_profile *profile, u32 function)
{
	return op_sheet_format(sheet, "%s",
			       op_function_label(profile, &profile->functions.items[function]));
}

static const char *glob_for(struct op_sheet *sheet, const char *option, const char *name)
{
	return op_literal_glob(&sheet->strings, option, name);
}

static const char *filter_for(struct op_sheet *sheet, struct op_profile *profile,
			      const struct op_key *key)
{
	const char *text = op_key_text(profile, key, sheet->question.axis, true);

	switch (sheet->question.axis) {
	case OP_BY_IMAGE:
		return glob_for(sheet, "image:", text);
	case OP_BY_COMMAND:
		return glob_for(sheet, "--comm=", text);
	case OP_BY_CPU:
		return key->cpu == OP_NONE ? NULL : op_sheet_format(sheet, "cpu:%u", key->cpu);
	case OP_BY_TID:
		return key->tid == OP_NONE ? NULL : op_sheet_format(sheet, "tid:%u", key->tid);
	case OP_BY_CONTEXT:
		return op_sheet_format(sheet, "--context=%s%s",
				       op_context_names[key->context & OP_CONTEXT_MASK],
				       key->context & OP_SAMPLE_IRQS_OFF ? ",irqs-off" : "");
	default:
		return NULL;
	}
}

static void add_row(struct op_sheet *sheet, const struct op_rows *rows, const struct op_row *row)
{
	struct op_profile *profile = rows->tally.profile;
	const struct op_cell *cell = op_row_cell(row, 0);
	u64 whole = op_rows_whole(rows, row, 0),
	    amount = rows->tally.children ? cell->total : cell->self;
	const char *name = op_key_text(profile, &row->key, sheet->question.axis, false);
	struct op_line line = { .name = op_sheet_escape(sheet, name),
				.leads_to = { filter_for(sheet, profile, &row->key) } };
	char self[16] = "";

	if (rows->tally.children)
		snprintf(self, sizeof(self), " %6.2f", op_percent(cell->self, whole));
	line.figures =
		op_sheet_format(sheet, "%9s %6.2f%s  ", op_amount_text(TEXT, profile, amount),
				op_percent(amount, whole), self);
	if (sheet->question.axis == OP_BY_SYMBOL) {
		line.function = label_of(sheet, profile, row->key.function);
		line.figures = op_sheet_format(
			sheet, "%s%-14.14s ", line.figures,
			op_sheet_escape(sheet,
					op_key_text(profile, &row->key, OP_BY_IMAGE, false)));
	}
	if (amount)
		op_sheet_add(sheet, line);
}

struct op_error *op_fill_rows(struct op_sheet *sheet, struct op_profile *profile)
{
	const struct op_question *question = &sheet->question;
	struct op_view view = OP_VIEW(NULL);
	_cleanup_rows_ struct op_rows rows;
	struct op_error *err;

	view.axes[0] = question->axis;
	view.axes[1] = -1;
	view.children = question->children;
	err = op_rows_init(&rows, profile, &view);
	sheet->columns = op_sheet_format(sheet, "%9s      %%%s  %s%s",
					 view.children ? "inclusive" : op_amount_title(profile),
					 view.children ? "  self%" : "",
					 question->axis == OP_BY_SYMBOL ? "image          " : "",
					 op_axis_names[question->axis]);
	if (!err && rows.tally.columns.count > 1)
		sheet->columns = op_sheet_format(
			sheet, "%s, of %s; filter by event:NAME", sheet->columns,
			op_sheet_escape(sheet,
					op_key_text(profile, &rows.tally.columns.items->key,
						    OP_BY_EVENT, false)));
	for (size_t i = 0; !err && i < rows.tally.rows.count; i++)
		add_row(sheet, &rows, rows.tally.rows.items[i]);
	return err;
}

struct op_error *op_fill_waits(struct op_sheet *sheet, struct op_profile *profile)
{
	_cleanup_wait_tally_ struct op_wait_tally tally = { .profile = profile };
	struct op_error *err = op_wait_tally_fill(&tally);

	sheet->columns = "     time    count  state     command          waits in (woken by)";
	for (size_t i = 0; !err && i < tally.rows.count; i++) {
		const struct op_wait_row *row = tally.rows.items[i];
		const char *function = label_of(sheet, profile, row->key.place);

		op_sheet_add(
			sheet,
			(struct op_line){
				.figures = op_sheet_format(sheet, "%9s %8s  %-8s  ",
							   op_duration_text(TEXT, row->ns),
							   op_wait_count_text(TEXT, row),
							   op_state_names[row->key.state]),
				.name = op_sheet_escape(
					sheet,
					op_sheet_format(sheet, "%-15s  %s (%s)%s", row->key.command,
							function, row->key.waker,
							row->key.is_idle ? ", idle" : "")),
				.function = function,
				.leads_to = { op_sheet_format(sheet, "--state=%s",
							      op_state_names[row->key.state]),
					      glob_for(sheet, "--comm=", row->key.command) } });
	}
	return err;
}

static void add_side(struct op_sheet *sheet, struct op_profile *profile,
		     const struct op_lock_row *row, bool of_holders, u32 parent)
{
	const struct op_lock_side *side = of_holders ? &row->holders : &row->waiters;

	op_array_for_each(party, &side->parties) {
		const char *function = label_of(sheet, profile, (*party)->key.function);

		op_sheet_add(sheet,
			     (struct op_line){
				     .figures = op_sheet_format(
					     sheet, "%9s %18s  ",
					     op_duration_text(TEXT, (*party)->ns), ""),
				     .name = op_sheet_format(sheet, "%s %s",
							     of_holders ? "held in" : "waits in",
							     op_sheet_escape(sheet, function)),
				     .function = function,
				     .leads_to = { sheet->lines.items[parent].leads_to[0],
						   of_holders ? "--holders" : NULL },
				     .depth = 1,
				     .indent = 1,
				     .parent = parent });
	}
}

struct op_error *op_fill_locks(struct op_sheet *sheet, struct op_profile *profile)
{
	_cleanup_lock_tally_ struct op_lock_tally tally = { .profile = profile };
	struct op_error *err = op_lock_tally_fill(&tally);

	sheet->columns = "   waited    count   longest    lock";
	for (size_t i = 0; !err && i < tally.rows.count; i++) {
		const struct op_lock_row *row = &tally.rows.items[i];
		u32 line = op_sheet_add(
			sheet,
			(struct op_line){
				.figures = op_sheet_format(
					sheet, "%s",
					op_lock_figures_text((char[OP_LOCK_FIGURES_SIZE]){}, row)),
				.name = op_sheet_escape(sheet, row->lock->label),
				.leads_to = { op_sheet_format(sheet, "--locks=%s",
							      row->lock->label) },
				.is_open = !i });

		if (sheet->no_memory)
			break;
		add_side(sheet, profile, row, false, line);
		add_side(sheet, profile, row, true, line);
		sheet->lines.items[line].end = (u32)sheet->lines.count;
	}
	return err;
}

static double seconds(s64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

struct op_error *op_fill_stalls(struct op_sheet *sheet, struct op_profile *profile)
{
	op_stalls stalls = {};
	struct op_error *err = op_stalls_are_recorded(profile) ?
		op_stalls_find(profile, &stalls) :
		op_error_new("stalls were not looked for in this session");

	sheet->columns = " start s    length  cpu  kind        command          function";
	for (size_t i = 0; !err && i < stalls.count; i++) {
		const struct op_stall *stall = &stalls.items[i];
		const char *function =
			label_of(sheet, profile, op_frame_site(profile, stall->frame)->function);

		op_sheet_add(
			sheet,
			(struct op_line){
				.figures = op_sheet_format(
					sheet, "%8.3f %9s %4u  %-10s  ", seconds(stall->start),
					op_duration_text(TEXT, stall->row->ns), stall->row->cpu,
					stall->row->irqs_off ? "irqs off" : "no resched"),
				.name = op_sheet_escape(
					sheet,
					op_sheet_format(
						sheet, "%-15s  %s",
						profile->session.tasks.items[stall->task].command,
						function)),
				.function = function,
				.leads_to = {
					op_sheet_format(sheet, "--time=%.6f-%.6f",
							seconds(stall->start),
							seconds(stall->start + stall->row->ns +
								stall->row->lost_ns)),
					op_sheet_format(sheet, "cpu:%u", stall->row->cpu) } });
	}
	free(stalls.items);
	return err;
}

struct op_error *op_fill_calls(struct op_sheet *sheet, struct op_profile *profile)
{
	_cleanup_call_tally_ struct op_call_tally tally = { .profile = profile };
	struct op_error *err = op_calls_can_be_counted(profile->query) ?
		op_call_tally_fill(&tally) :
		op_error_new(
			"calls are not counted by time, thread, CPU or function; x drops the filters");

	sheet->columns = "    calls     total    median       p99   longest  name";
	for (size_t i = 0; !err && i < tally.rows.count; i++) {
		const struct op_call_row *row = tally.rows.items[i];

		op_sheet_add(sheet,
			     (struct op_line){
				     .figures = op_sheet_format(
					     sheet, "%9" PRIu64 " %9s %9s %9s %9s  ",
					     row->all.count, op_latency_text(TEXT, row->all.ns),
					     op_latency_text(TEXT, op_call_quantile(row, 0.5)),
					     op_latency_text(TEXT, op_call_quantile(row, 0.99)),
					     op_latency_text(TEXT, row->all.longest)),
				     .name = op_sheet_escape(sheet, row->key.name),
				     .leads_to = { glob_for(sheet, "--during=", row->key.name),
						   "--state=running,runnable,asleep,blocked" } });
	}
	return err;
}

struct op_error *op_fill_memory(struct op_sheet *sheet, struct op_profile *profile)
{
	_cleanup_(op_memory_tally_deinit) struct op_memory_tally tally = { .profile = profile,
									   .axes = OP_AXIS(CACHE),
									   .max_depth = 1 };
	struct op_error *err = op_memory_tally_fill(&tally);

	sheet->columns = "     live allocated  group        cache            function";
	for (size_t i = 0; !err && i < tally.rows.count; i++) {
		const struct op_memory_row *row = tally.rows.items[i];
		const char *cache = op_key_text(profile, &row->key.axes, OP_BY_CACHE, false);
		const char *function =
			label_of(sheet, profile, op_frame_site(profile, row->frame)->function);

		op_sheet_add(sheet,
			     (struct op_line){
				     .figures = op_sheet_format(
					     sheet, "%9s %9s  %-11s  ",
					     profile->memory.knows_live ?
						     op_bytes_text(TEXT, row->live.bytes) :
						     "unknown",
					     op_bytes_text(TEXT, row->allocated.bytes),
					     op_memory_group_names[row->key.group]),
				     .name = op_sheet_escape(
					     sheet,
					     op_sheet_format(
						     sheet, "%-15s  %s%s", cache, function,
						     row->keeps_growing ? " (keeps growing)" : "")),
				     .function = function,
				     .leads_to = {
					     op_sheet_format(sheet, "--memory=%s",
							     op_memory_group_names[row->key.group]),
					     glob_for(sheet, "--cache=", cache) } });
	}
	return err;
}
