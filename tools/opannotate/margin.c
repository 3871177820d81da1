// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/render/columns.h"
#include "lib/render/header.h"
#include "tools/opannotate/annotate.h"

static void print_count(const struct op_annotation *annotation, size_t column, u64 count, FILE *out)
{
	char text[16];

	fprintf(out, "%s%6" PRIu64 " %s", column ? " " : "", count,
		op_legacy_percent(
			text,
			op_percent(count, annotation->functions.columns.items[column].samples)));
}

static void print_row_counts(const struct op_annotation *annotation, const struct op_row *row,
			     FILE *out)
{
	for (size_t i = 0; i < annotation->functions.columns.count; i++)
		print_count(annotation, i, op_row_cell(row, i)->self, out);
}

void op_margin_print_counts(const struct op_annotation *annotation, const u64 *counts, FILE *out)
{
	for (size_t i = 0; i < annotation->functions.columns.count; i++) {
		if (counts)
			print_count(annotation, i, counts[i], out);
		else
			fprintf(out, "%*s", i ? 15 : 14, "");
	}
}

void op_margin_print(const struct op_annotation *annotation, const u64 *counts, FILE *out)
{
	op_margin_print_counts(annotation, counts, out);
	fputs(" :", out);
}

void op_margin_print_row(const struct op_annotation *annotation, const struct op_row *row,
			 FILE *out)
{
	print_row_counts(annotation, row, out);
	fputs(" :", out);
}

void op_margin_print_total(const struct op_annotation *annotation, const struct op_row *function,
			   FILE *out)
{
	fputs(" /* ", out);
	op_print_text(out, op_legacy_symbol_name(annotation->profile, function->key.function));
	fputs(" total: ", out);
	print_row_counts(annotation, function, out);
	fputs(" */", out);
}

void op_margin_print_source(const char *line, FILE *out)
{
	while (*line && strcmp(line, "\r") != 0) {
		size_t length = strcspn(line + 1, "\t\r") + 1;

		if (*line == '\t') {
			fputc(*line++, out);
			continue;
		}
		op_print_bytes(out, line, length, "");
		line += length;
	}
}

void op_margin_print_header(const struct op_annotation *annotation, FILE *out)
{
	fputs("/* \n * Command line: ", out);
	op_print_text(out, annotation->title);
	fputs(" \n * \n * Interpretation of command line:\n", out);
	if (annotation->assembly)
		fputs(" * Output annotated assembly listing with samples\n", out);
	else if (annotation->threshold > 0)
		fprintf(out,
			" * Output annotated source file with samples\n * Output files where samples count reach %g%% of the samples\n",
			annotation->threshold);
	else
		fputs(" * Output annotated source file with samples\n * Output all files\n", out);
	fputs(" * \n", out);
	op_legacy_header_print(&annotation->functions, " * ", out);
	fputs(" */\n", out);
}
