/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source and machine code, with the samples of each line in a margin. */
#ifndef OP_OPANNOTATE_ANNOTATE_H
#define OP_OPANNOTATE_ANNOTATE_H

#include "lib/profile/source_files.h"
#include "lib/profile/tally.h"

struct op_annotation {
	struct op_profile *profile;
	struct op_tally functions;
	struct op_source_files sources;
	const char *title;
	const char *output_dir;
	const char *include_files; /* patterns with commas between them, or NULL */
	const char *exclude_files;
	const char *disassembler_options;
	double threshold;
	bool source;
	bool assembly;
	bool show_bytes;
};

struct op_error *op_annotate_source(struct op_annotation *annotation);
struct op_error *op_annotate_assembly(struct op_annotation *annotation);

/* @cells may be NULL, for a line without samples. */
void op_margin_print_counts(const struct op_annotation *annotation, const struct op_cell *cells,
			    FILE *out);
void op_margin_print(const struct op_annotation *annotation, const struct op_cell *cells,
		     FILE *out);
void op_margin_print_total(const struct op_annotation *annotation, const struct op_row *function,
			   FILE *out);
/* Keeps its tabs. Ends no line. */
void op_margin_print_source(const char *line, FILE *out);
void op_margin_print_header(const struct op_annotation *annotation, FILE *out);

#endif
