// SPDX-License-Identifier: GPL-2.0-or-later
/* The classic summary: one row for each application, and under it the images that it used. */
#include "lib/base/text.h"
#include "lib/render/amount.h"
#include "lib/render/header.h"
#include "lib/render/view.h"

#define TITLE_WIDTH 17

static void print_title(const struct op_tally *tally, const struct op_column *column, FILE *out)
{
	const struct op_session *session = &tally->profile->session;
	enum op_axis thread = op_tally_columns_differ(tally, OP_BY_TID) ? OP_BY_TID : OP_BY_TGID;
	bool by_cpu = op_tally_columns_differ(tally, OP_BY_CPU),
	     by_thread = op_tally_columns_differ(tally, thread);
	_cleanup_free_ char *escaped = NULL;
	char title[256] = "";
	int length = 0;

	if (by_thread)
		length += sprintf(title, " %s:%s", thread == OP_BY_TID ? "tid" : "tgid",
				  op_key_text(tally->profile, &column->key, thread, false));
	if (by_cpu)
		length += sprintf(title + length, " cpu:%s",
				  op_key_text(tally->profile, &column->key, OP_BY_CPU, false));
	if (session->events.count && (!length || op_tally_columns_differ(tally, OP_BY_EVENT))) {
		const struct op_event_row *event = &session->events.items[column->key.event];

		snprintf(title + length, sizeof(title) - length, " %s:%" PRId64, event->name,
			 event->count);
	}
	escaped = op_escape(title + 1);
	if (escaped && strlen(escaped) > TITLE_WIDTH)
		fprintf(out, "%.*s...|", TITLE_WIDTH - 3, escaped);
	else
		fprintf(out, "%*s|", TITLE_WIDTH, escaped ?: "");
}

static void print_titles(const struct op_tally *tally, const char *indent,
			 const struct op_view *view)
{
	if (view->no_header)
		return;
	fputs(indent, view->out);
	op_array_for_each(column, &tally->columns)
		print_title(tally, column, view->out);
	fprintf(view->out, "\n%s", indent);
	for (size_t i = 0; i < tally->columns.count; i++)
		fprintf(view->out, "%9s|      %%|", op_amount_title(tally->profile));
	fprintf(view->out, "\n%s", indent);
	for (size_t i = 0; i < tally->columns.count; i++)
		fputs("------------------", view->out);
	fputc('\n', view->out);
}

/* Shares are of the row @whole, or without one of all samples. */
static void print_row(const struct op_tally *tally, const struct op_row *row, u32 image,
		      const struct op_row *whole, const struct op_view *view)
{
	char text[16], amount[OP_AMOUNT_SIZE];

	for (size_t i = 0; i < tally->columns.count; i++)
		fprintf(view->out, "%9s %s ",
			op_amount_text(amount, tally->profile, op_row_cell(row, i)->self),
			op_legacy_percent(text,
					  op_percent(op_row_cell(row, i)->self,
						     whole ? op_row_cell(whole, i)->self :
							     tally->columns.items[i].samples)));
	op_print_text(view->out,
		      op_key_text(tally->profile, &(struct op_key){ .image = image }, OP_BY_IMAGE,
				  view->long_names));
	fputc('\n', view->out);
}

static void print_parts(const struct op_tally *parts, const struct op_row *application,
			const struct op_view *view)
{
	bool has_others = false;

	op_for_each_in_group(part, parts, 0, application->key.owner)
		has_others |= (*part)->key.image != application->key.owner;
	if (!has_others)
		return;
	print_titles(parts, "\t", view);
	op_for_each_in_group(part, parts, 0, application->key.owner) {
		fputc('\t', view->out);
		print_row(parts, *part, (*part)->key.image,
			  view->global_percent ? NULL : application, view);
	}
}

struct op_error *op_render_images(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tally_ struct op_tally tally = { .profile = profile,
						  .row_axes = OP_AXIS(OWNER),
						  .column_axes = op_tally_class_axes(profile) };
	_cleanup_tally_ struct op_tally parts = tally;
	struct op_error *err;

	parts.row_axes |= OP_AXIS(IMAGE);
	err = op_tally_fill(&tally) ?: op_tally_fill(&parts);
	if (err)
		return err;
	op_tally_group(&parts, OP_GROUP_OWNER);
	if (!view->no_header)
		op_legacy_header_print(&tally, "", view->out);
	print_titles(&tally, "", view);
	for (size_t i = 0; i < tally.rows.count; i++) {
		const struct op_row *row =
			tally.rows.items[view->reverse ? tally.rows.count - 1 - i : i];

		if (op_percent(op_row_cell(row, 0)->self, tally.columns.items[0].samples) <
		    view->threshold)
			continue;
		print_row(&tally, row, row->key.owner, NULL, view);
		print_parts(&parts, row, view);
	}
	return NULL;
}
