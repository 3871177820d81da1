// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/select.h"
#include "lib/profile/spans.h"
#include "lib/profile/stacks.h"
#include "lib/profile/warnings.h"
#include "lib/render/rows.h"

static void add_axis(struct op_rows *rows, int axis)
{
	int *end = rows->axes;

	if (rows->tally.row_axes & 1U << axis)
		return;
	while (*end >= 0)
		end++;
	end[0] = axis;
	end[1] = -1;
	rows->tally.row_axes |= 1U << axis;
}

static void choose_axes(struct op_rows *rows, const struct op_view *view)
{
	for (const int *axis = view->axes; *axis >= 0; axis++)
		add_axis(rows, *axis);
	if (view->debug_info)
		add_axis(rows, OP_BY_LINE);
	if (!rows->tally.row_axes || (rows->tally.row_axes & (OP_AXIS(LINE) | OP_AXIS(ADDRESS))))
		add_axis(rows, OP_BY_SYMBOL);
	if (rows->tally.row_axes & OP_AXIS(SYMBOL))
		add_axis(rows, OP_BY_IMAGE);
}

unsigned int op_view_list_axes(const struct op_view *view, int axes[OP_NR_PUBLIC_AXES + 1])
{
	struct op_rows rows = { .axes = { -1 } };

	choose_axes(&rows, view);
	memcpy(axes, rows.axes, sizeof(rows.axes));
	return rows.tally.row_axes;
}

unsigned int op_view_axes(const struct op_view *view)
{
	return op_view_list_axes(view, (int[OP_NR_PUBLIC_AXES + 1]){});
}

/* The shares of different events do not add up, so each row is a share of its own event. */
static struct op_error *add_up_events(struct op_rows *rows)
{
	const struct op_profile *profile = rows->tally.profile;

	rows->event_totals = calloc(profile->session.events.count + 1, sizeof(u64));
	if (!rows->event_totals)
		return op_error_no_memory();
	op_array_for_each(sample, &profile->selection.samples)
		rows->event_totals[profile->event_classes.items[sample->event]] +=
			op_sample_weight(sample);
	return NULL;
}

struct op_error *op_rows_init(struct op_rows *rows, struct op_profile *profile,
			      const struct op_view *view)
{
	struct op_tally *tally = &rows->tally;
	bool has_cgroup = false;
	struct op_error *err;

	*rows = (struct op_rows){ .tally = { .profile = profile, .children = view->children },
				  .axes = { -1 } };
	choose_axes(rows, view);
	tally->column_axes = OP_AXIS(EVENT) & ~tally->row_axes;
	err = view->children ? op_stacks_require(profile, "--children") : NULL;
	if (!err && (tally->row_axes & OP_AXIS(ORIGIN)))
		err = op_stacks_require(profile, "--by=origin");
	if (!err && (tally->row_axes & OP_AXIS(SYSCALL)))
		err = op_stacks_require(profile, "--by=syscall");
	if (!err && (tally->row_axes & OP_AXIS(REQUESTER)) &&
	    !op_session_sees(&profile->session, OP_SEES_REQUESTS))
		err = op_error_hint(
			op_error_new("%s has no requesters", op_profile_last_run(profile)->path),
			"record with 'opcontrol --run --deferred'");
	err = err ?: op_tally_fill(tally);
	err = err ?: tally->column_axes ? NULL : add_up_events(rows);
	for (size_t i = 0; !err && view->reverse && i < tally->rows.count / 2; i++) {
		struct op_row *swap = tally->rows.items[i];

		tally->rows.items[i] = tally->rows.items[tally->rows.count - 1 - i];
		tally->rows.items[tally->rows.count - 1 - i] = swap;
	}
	op_array_for_each(row, &tally->rows) {
		if ((*row)->key.cpu == OP_NONE || (*row)->key.tid == OP_NONE ||
		    (*row)->key.tgid == OP_NONE)
			op_profile_warn(
				profile, "%s",
				op_profile_last_run(profile)->is_imported ?
					"these samples do not name their CPU or thread; perf record needs --sample-cpu for the first" :
					"CPUs and threads are kept only by --run, or with --separate=cpu,thread");
		has_cgroup |= !(*row)->key.cgroup || (*row)->key.cgroup[0];
	}
	if (tally->rows.count && !has_cgroup)
		op_profile_warn(profile, "these samples have no cgroups; " OP_HOW_TO_GET_CGROUPS);
	return err;
}

void op_rows_deinit(struct op_rows *rows)
{
	op_tally_deinit(&rows->tally);
	free(rows->event_totals);
}

const struct op_event_row *op_rows_event(const struct op_rows *rows, const struct op_row *row,
					 size_t column)
{
	const struct op_key *key =
		rows->event_totals ? &row->key : &rows->tally.columns.items[column].key;

	return &rows->tally.profile->session.events.items[key->event];
}

u64 op_rows_whole(const struct op_rows *rows, const struct op_row *row, size_t column)
{
	return rows->event_totals ? rows->event_totals[row->key.event] :
				    rows->tally.columns.items[column].samples;
}

bool op_rows_show(const struct op_rows *rows, const struct op_row *row, size_t column,
		  const struct op_view *view)
{
	return op_row_cell(row, column)->total &&
		op_percent(op_row_cell(row, column)->total, op_rows_whole(rows, row, column)) >=
		view->threshold;
}
