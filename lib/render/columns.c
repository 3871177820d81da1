// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/render/amount.h"
#include "lib/render/columns.h"
#include "lib/render/header.h"

enum {
	COUNT_WIDTH = 9,
	PERIOD_WIDTH = 15,
	SUM_WIDTH = 14,
	SUM_SHARE_WIDTH = 11,
	DIFFERENCE_WIDTH = 10,
	SOURCE_WIDTH = 28,
	NAME_WIDTH = 25
};

const char *op_legacy_symbol_name(const struct op_profile *profile, u32 number)
{
	const struct op_function *function = &profile->functions.items[number];

	return function->symbol.name ? function->name :
				       op_function_image(profile, function)->long_name;
}

u64 op_columns_address(const struct op_columns *columns, u32 number)
{
	const struct op_function *function = &columns->tally.profile->functions.items[number];

	return function->symbol.name && !function->inlined ?
		op_function_shown_address(columns->tally.profile, number,
					  function->symbol.address) :
		0;
}

static bool sorts_by(const struct op_view *view, int key)
{
	for (const int *at = view->sort; *at >= 0; at++) {
		if (*at == key)
			return true;
	}
	return false;
}

static int compare_by(const struct op_columns *columns, enum op_sort_key key,
		      const struct op_row *a, const struct op_row *b)
{
	struct op_profile *profile = columns->tally.profile;
	struct op_source_position first, second;

	switch (key) {
	case OP_SORT_SAMPLE:
		return COMPARE(op_row_cell(b, 0)->self, op_row_cell(a, 0)->self);
	case OP_SORT_IMAGE:
		return strcmp(profile->images.items[a->key.image].long_name,
			      profile->images.items[b->key.image].long_name);
	case OP_SORT_APP:
		return strcmp(profile->images.items[a->key.owner].long_name,
			      profile->images.items[b->key.owner].long_name);
	case OP_SORT_SYMBOL:
		return strcmp(op_legacy_symbol_name(profile, a->key.function),
			      op_legacy_symbol_name(profile, b->key.function));
	case OP_SORT_DEBUG:
		first = op_function_source(profile, a->key.function);
		second = op_function_source(profile, b->key.function);
		return strcmp(first.file ?: "", second.file ?: "") ?:
			COMPARE(first.line, second.line);
	default:
		return COMPARE(op_columns_address(columns, a->key.function),
			       op_columns_address(columns, b->key.function));
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_row *a = *(struct op_row *const *)left, *b = *(struct op_row *const *)right;
	const struct op_columns *columns = context;
	int order = 0;

	for (const int *key = columns->view->sort; !order && *key >= 0; key++)
		order = compare_by(columns, *key, a, b);
	/* These four tell all rows apart. */
	for (int key = OP_SORT_SAMPLE; !order && key <= OP_SORT_SYMBOL; key++)
		order = compare_by(columns, key, a, b);
	return columns->view->reverse ? -order : order;
}

struct op_error *op_columns_init(struct op_columns *columns, struct op_profile *profile,
				 const struct op_view *view, bool callers_too)
{
	struct op_tally *tally = &columns->tally;
	struct op_error *err;

	*columns = (struct op_columns){
		.view = view,
		.tally = { .profile = profile,
			   .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(OWNER),
			   .column_axes = op_tally_class_axes(profile),
			   .children = callers_too,
			   .with_arcs = callers_too },
		.address_digits = 8,
	};
	err = op_tally_fill(tally);
	if (err)
		return err;
	op_array_for_each(row, &tally->rows) {
		if (op_columns_hide(columns, *row))
			continue;
		columns->show_image |= (*row)->key.image != (*row)->key.owner;
		if (view->show_address &&
		    op_columns_address(columns, (*row)->key.function) > UINT32_MAX)
			columns->address_digits = 16;
		if (view->debug_info || sorts_by(view, OP_SORT_DEBUG))
			op_function_source(profile, (*row)->key.function);
	}
	op_array_for_each(row, &tally->rows)
		columns->show_application |= (*row)->key.owner != tally->rows.items[0]->key.owner;
	op_array_sort(&tally->rows, compare_rows, columns);
	op_progress_clear();
	return NULL;
}

void op_columns_deinit(struct op_columns *columns)
{
	op_tally_deinit(&columns->tally);
}

bool op_columns_hide(const struct op_columns *columns, const struct op_row *row)
{
	return op_percent(op_row_cell(row, 0)->self, columns->tally.columns.items[0].samples) <
		columns->view->threshold;
}

static int count_width(const struct op_columns *columns)
{
	return columns->tally.profile->overview.has_periods ? PERIOD_WIDTH : COUNT_WIDTH;
}

/* The reports of old sessions stay as the original printed them. */
static void print_event_names(const struct op_columns *columns)
{
	const struct op_view *view = columns->view;
	struct op_profile *profile = columns->tally.profile;
	size_t width = count_width(columns) + COUNT_WIDTH +
		(view->accumulated ? SUM_WIDTH + SUM_SHARE_WIDTH : 0) +
		(columns->show_difference ? DIFFERENCE_WIDTH : 0);

	if (!op_tally_columns_differ(&columns->tally, OP_BY_EVENT) ||
	    !(profile->overview.sees & OP_SEES_STACKS))
		return;
	if (view->show_address)
		op_print_padded(view->out, "", columns->address_digits + 1);
	op_array_for_each(column, &columns->tally.columns)
		op_print_padded(view->out, op_key_text(profile, &column->key, OP_BY_EVENT, false),
				width);
	fputc('\n', view->out);
}

void op_columns_print_titles(const struct op_columns *columns)
{
	const struct op_view *view = columns->view;
	FILE *out = view->out;

	if (view->no_header)
		return;
	op_legacy_header_print(&columns->tally, "", out);
	print_event_names(columns);
	if (view->show_address)
		op_print_padded(out, "vma", columns->address_digits + 1);
	for (size_t i = 0; i < columns->tally.columns.count; i++) {
		op_print_padded(out, op_amount_title(columns->tally.profile), count_width(columns));
		if (view->accumulated)
			op_print_padded(out, "cum. samples", SUM_WIDTH);
		op_print_padded(out, "%", COUNT_WIDTH);
		if (view->accumulated)
			op_print_padded(out, "cum. %", SUM_SHARE_WIDTH);
		if (columns->show_difference)
			op_print_padded(out, "diff %", DIFFERENCE_WIDTH);
	}
	if (view->debug_info)
		op_print_padded(out, "linenr info", SOURCE_WIDTH);
	if (columns->show_image)
		op_print_padded(out, "image name", NAME_WIDTH);
	if (columns->show_application)
		op_print_padded(out, "app name", NAME_WIDTH);
	fputs("symbol name\n", out);
}

void op_columns_print_address(const struct op_columns *columns, u64 address)
{
	if (columns->view->show_address)
		fprintf(columns->view->out, "%0*" PRIx64 " ", columns->address_digits, address);
}

static void print_cell(FILE *out, const char *text, size_t width, bool more)
{
	if (more)
		op_print_padded(out, text, width);
	else
		op_print_text(out, text);
}

void op_columns_print_count(const struct op_columns *columns, u64 count, u64 whole, u64 *sum,
			    bool more)
{
	bool accumulated = columns->view->accumulated;
	u64 so_far = sum ? *sum += count : count;
	FILE *out = columns->view->out;
	char text[16];

	fprintf(out, "%-*" PRIu64 " ", count_width(columns) - 1, count);
	if (accumulated)
		fprintf(out, "%-*" PRIu64 " ", SUM_WIDTH - 1, so_far);
	print_cell(out, op_legacy_percent(text, op_percent(count, whole)), COUNT_WIDTH,
		   more || accumulated);
	if (accumulated)
		print_cell(out, op_legacy_percent(text, op_percent(so_far, whole)), SUM_SHARE_WIDTH,
			   more);
}

void op_columns_print_source(const struct op_columns *columns, struct op_source_position source,
			     bool more)
{
	struct op_key key = { .file = source.file, .line = source.line };

	if (columns->view->debug_info)
		print_cell(columns->view->out,
			   op_key_text(columns->tally.profile, &key, OP_BY_LINE,
				       columns->view->long_names),
			   SOURCE_WIDTH, more);
}

void op_columns_print_names(const struct op_columns *columns, u32 function, u32 owner)
{
	struct op_profile *profile = columns->tally.profile;
	struct op_key key = { .image = profile->functions.items[function].symbol.image,
			      .application = owner };
	const struct op_view *view = columns->view;

	if (view->debug_info)
		op_columns_print_source(columns, op_function_source(profile, function), true);
	if (columns->show_image)
		op_print_padded(view->out,
				op_key_text(profile, &key, OP_BY_IMAGE, view->long_names),
				NAME_WIDTH);
	if (columns->show_application)
		op_print_padded(view->out,
				op_key_text(profile, &key, OP_BY_APPLICATION, view->long_names),
				NAME_WIDTH);
	op_print_text(view->out, op_legacy_symbol_name(profile, function));
}
