// SPDX-License-Identifier: GPL-2.0-or-later
/* RFC 4180, with the rows of the JSON report. */
#include "lib/base/text.h"
#include "lib/render/rows.h"

static void print_field(FILE *out, const char *text)
{
	fputs(",\"", out);
	/* A spreadsheet would run it as a formula. */
	if (text[0] && strchr("=+-@", text[0]))
		fputc('\'', out);
	while (*text) {
		size_t length = strcspn(text, "\"");

		op_print_bytes(out, text, length, "");
		fputs(text[length] ? "\"\"" : "", out);
		text += length + !!text[length];
	}
	fputc('"', out);
}

static void print_row(const struct op_rows *rows, const struct op_row *row, size_t index,
		      const struct op_view *view)
{
	const struct op_column *column = &rows->tally.columns.items[index];
	const struct op_cell *cell = op_row_cell(row, index);
	const struct op_event_row *event = op_rows_event(rows, row, index);
	bool has_periods = op_event_has_periods(event);
	u64 whole = op_rows_whole(rows, row, index);

	fprintf(view->out, "%" PRIu64 ",%.4f", has_periods ? cell->self_count : cell->self,
		op_percent(cell->self, whole));
	if (view->children)
		fprintf(view->out, ",%" PRIu64 ",%.4f",
			has_periods ? cell->total_count : cell->total,
			op_percent(cell->total, whole));
	for (const int *axis = rows->axes; *axis >= 0; axis++)
		print_field(view->out,
			    op_key_text(rows->tally.profile, &row->key, *axis, view->long_names));
	if (rows->tally.column_axes)
		print_field(view->out,
			    op_key_text(rows->tally.profile, &column->key, OP_BY_EVENT, false));
	if (rows->tally.profile->overview.has_periods)
		fprintf(view->out, ",%" PRIu64,
			cell->self * (has_periods ? 1 : MAX(event->period, 1)));
	fputc('\n', view->out);
}

struct op_error *op_render_csv(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_rows_ struct op_rows rows;
	struct op_error *err = op_rows_init(&rows, profile, view);

	if (err)
		return err;
	if (!view->no_header) {
		fprintf(view->out, "%s,percent%s",
			profile->query->of_memory		    ? "bytes" :
				op_query_is_of_time(profile->query) ? "ns" :
								      "samples",
			view->children ? ",inclusive,inclusive_percent" : "");
		for (const int *axis = rows.axes; *axis >= 0; axis++)
			fprintf(view->out, ",%s", op_axis_names[*axis]);
		fputs(rows.tally.column_axes ? ",event" : "", view->out);
		fputs(profile->overview.has_periods ? ",period\n" : "\n", view->out);
	}
	for (size_t i = 0; i < rows.tally.columns.count; i++) {
		op_array_for_each(row, &rows.tally.rows) {
			if (op_rows_show(&rows, *row, i, view))
				print_row(&rows, *row, i, view);
		}
	}
	return NULL;
}
