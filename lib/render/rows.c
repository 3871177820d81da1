// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/stacks.h"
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

struct op_error *op_rows_init(struct op_rows *rows, struct op_profile *profile,
			      const struct op_view *view)
{
	struct op_tally *tally = &rows->tally;
	struct op_error *err;

	*rows = (struct op_rows){ .tally = { .profile = profile, .children = view->children },
				  .axes = { -1 } };
	for (const int *axis = view->axes; *axis >= 0; axis++)
		add_axis(rows, *axis);
	if (view->debug_info)
		add_axis(rows, OP_BY_LINE);
	if (!tally->row_axes || (tally->row_axes & OP_AXIS(LINE)))
		add_axis(rows, OP_BY_SYMBOL);
	if (tally->row_axes & OP_AXIS(SYMBOL))
		add_axis(rows, OP_BY_IMAGE);
	tally->column_axes = OP_AXIS(EVENT) & ~tally->row_axes;
	err = view->children ? op_stacks_require(profile, "--children") : NULL;
	err = err ?: op_tally_fill(tally);
	for (size_t i = 0; !err && view->reverse && i < tally->rows.count / 2; i++) {
		struct op_row *swap = tally->rows.items[i];

		tally->rows.items[i] = tally->rows.items[tally->rows.count - 1 - i];
		tally->rows.items[tally->rows.count - 1 - i] = swap;
	}
	op_array_for_each(row, &tally->rows) {
		if ((*row)->key.cpu == OP_NONE || (*row)->key.tid == OP_NONE)
			op_profile_warn(
				profile,
				"CPUs and threads are kept only by --run, or with --separate=cpu,thread");
	}
	return err;
}

void op_rows_deinit(struct op_rows *rows)
{
	op_tally_deinit(&rows->tally);
}

bool op_rows_show(const struct op_rows *rows, const struct op_row *row, size_t column,
		  const struct op_view *view)
{
	return row->cells[column].total &&
		op_percent(row->cells[column].total, rows->tally.columns.items[column].samples) >=
		view->threshold;
}
