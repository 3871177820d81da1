// SPDX-License-Identifier: GPL-2.0-or-later
/* Callgrind's format, for callgrind_annotate and KCachegrind. A call's count is its samples. */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/names.h"
#include "lib/render/calls.h"
#include "lib/render/view.h"

/* The reader would take a name that starts with a bracket for a number. */
static void print_name(FILE *out, const char *key, const char *name)
{
	fprintf(out, "%s=", key);
	op_print_bytes(out, name, !!name[0], "( ");
	op_print_text(out, name + !!name[0]);
	fputc('\n', out);
}

/* Without lines, the image stands for the file. Returns the line. */
static u32 print_function(struct op_profile *profile, u32 number, bool is_callee,
			  const struct op_view *view)
{
	struct op_source_position source = view->debug_info ? op_function_source(profile, number) :
							      (struct op_source_position){};
	const struct op_function *function = &profile->functions.items[number];
	const struct op_profile_image *image = op_function_image(profile, function);

	print_name(view->out, is_callee ? "cob" : "ob", image->long_name);
	print_name(view->out, is_callee ? "cfi" : "fl", source.file ?: image->name);
	print_name(view->out, is_callee ? "cfn" : "fn", op_function_label(profile, function));
	return source.line;
}

static void print_costs(const struct op_tally *tally, const struct op_row *row, u32 line,
			bool inclusive, FILE *out)
{
	fprintf(out, "%u", line);
	for (size_t i = 0; i < tally->columns.count; i++)
		fprintf(out, " %" PRIu64,
			inclusive ? op_row_cell(row, i)->total : op_row_cell(row, i)->self);
	fputc('\n', out);
}

static void print_header(const struct op_tally *tally, FILE *out)
{
	fputs("# callgrind format\nversion: 1\ncreator: oprofile-ng " OP_VERSION "\ncmd: ", out);
	op_print_text(out, op_profile_last_run(tally->profile)->command);
	fputs("\npositions: line\nevents:", out);
	op_array_for_each(column, &tally->columns) {
		const char *name = op_key_text(tally->profile, &column->key, OP_BY_EVENT, false);

		fputc(' ', out);
		op_print_bytes(out, name, strlen(name), " ");
	}
	fputs("\nsummary:", out);
	op_array_for_each(column, &tally->columns)
		fprintf(out, " %" PRIu64, column->samples);
	fputc('\n', out);
}

static void print_own_costs(const struct op_tally *tally, const struct op_view *view)
{
	op_array_for_each(row, &tally->rows) {
		const struct op_key *key = &(*row)->key;
		u32 line = print_function(tally->profile, key->function, false, view);

		if (key->file &&
		    key->file != op_function_source(tally->profile, key->function).file)
			print_name(view->out, "fi", key->file);
		print_costs(tally, *row, key->file ? key->line : line, false, view->out);
	}
}

static void print_calls(const struct op_tally *calls, const struct op_view *view)
{
	op_array_for_each(row, &calls->rows) {
		u32 from = print_function(calls->profile, (*row)->key.caller, false, view);
		u32 to = print_function(calls->profile, (*row)->key.function, true, view);

		fprintf(view->out, "calls=%" PRIu64 " %u\n", MAX(op_row_cell(*row, 0)->total, 1),
			to);
		print_costs(calls, *row, from, true, view->out);
	}
}

struct op_error *op_render_callgrind(struct op_profile *profile, const struct op_view *view)
{
	_cleanup_tally_ struct op_tally own = { .profile = profile,
						.row_axes = OP_AXIS(SYMBOL) |
							(view->debug_info ? OP_AXIS(LINE) : 0),
						.column_axes = OP_AXIS(EVENT) };
	_cleanup_calls_ struct op_calls calls = {};
	struct op_error *err = op_tally_fill(&own) ?: op_calls_init(&calls, &own);

	if (err)
		return err;
	print_header(&own, view->out);
	print_own_costs(&own, view);
	print_calls(&calls.by_callee, view);
	return NULL;
}
