// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of --by and --children. */
#include "lib/base/text.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/rows.h"

#define MAX_PADDING 48

struct table {
	struct op_rows rows;
	const struct op_view *view;
	size_t widths[OP_NR_PUBLIC_AXES];
};

static bool is_shown(const struct table *table, const struct op_row *row)
{
	for (size_t i = 0; i < table->rows.tally.columns.count; i++) {
		if (op_rows_show(&table->rows, row, i, table->view))
			return true;
	}
	return false;
}

static const char *text_of(const struct table *table, const struct op_row *row, int axis)
{
	return row ?
		op_key_text(table->rows.tally.profile, &row->key, axis, table->view->long_names) :
		op_axis_names[axis];
}

/* With no @row, the titles. */
static void print_names(const struct table *table, const struct op_row *row)
{
	for (const int *axis = table->rows.axes; *axis >= 0; axis++) {
		fputc(' ', table->view->out);
		if (axis[1] >= 0)
			op_print_padded(table->view->out, text_of(table, row, *axis),
					table->widths[*axis] + 1);
		else
			op_print_text(table->view->out, text_of(table, row, *axis));
	}
	fputc('\n', table->view->out);
}

static void print_titles(const struct table *table)
{
	const struct op_tally *tally = &table->rows.tally;
	FILE *out = table->view->out;

	op_header_print(tally->profile, "", out);
	op_warnings_print(tally->profile, "", out);
	fputc('\n', out);
	if (tally->columns.count > 1) {
		op_array_for_each(column, &tally->columns) {
			fputs("  ", out);
			op_print_padded(
				out, op_key_text(tally->profile, &column->key, OP_BY_EVENT, false),
				tally->children ? 34 : 16);
		}
		fputc('\n', out);
	}
	for (size_t i = 0; i < tally->columns.count; i++)
		fprintf(out, "%9s       %% %s",
			tally->children ? "inclusive" : op_amount_title(tally->profile),
			tally->children ? "     self       % " : "");
	print_names(table, NULL);
}

static void print_row(const struct table *table, const struct op_row *row)
{
	const struct op_tally *tally = &table->rows.tally;
	char text[OP_AMOUNT_SIZE];

	for (size_t i = 0; i < tally->columns.count; i++) {
		u64 whole = op_rows_whole(&table->rows, row, i);

		if (tally->children)
			fprintf(table->view->out, "%9s %7.2f ",
				op_amount_text(text, tally->profile, op_row_cell(row, i)->total),
				op_percent(op_row_cell(row, i)->total, whole));
		fprintf(table->view->out, "%9s %7.2f ",
			op_amount_text(text, tally->profile, op_row_cell(row, i)->self),
			op_percent(op_row_cell(row, i)->self, whole));
	}
	print_names(table, row);
}

struct op_error *op_render_table(struct op_profile *profile, const struct op_view *view)
{
	struct table table = { .view = view };
	struct op_error *err = op_rows_init(&table.rows, profile, view);

	for (const int *axis = table.rows.axes; *axis >= 0; axis++) {
		table.widths[*axis] = strlen(op_axis_names[*axis]);
		op_array_for_each(row, &table.rows.tally.rows) {
			size_t length =
				is_shown(&table, *row) ? strlen(text_of(&table, *row, *axis)) : 0;

			table.widths[*axis] = MAX(table.widths[*axis], MIN(length, MAX_PADDING));
		}
	}
	if (!err && !view->no_header)
		print_titles(&table);
	op_array_for_each(row, &table.rows.tally.rows) {
		if (!err && *row && is_shown(&table, *row))
			print_row(&table, *row);
	}
	op_rows_deinit(&table.rows);
	return err;
}
