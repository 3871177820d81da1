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
	bool json;
	bool show_bytes;
};

struct op_error *op_annotate_source(struct op_annotation *annotation);
struct op_error *op_annotate_assembly(struct op_annotation *annotation);

struct op_error *op_annotate_json(struct op_annotation *annotation);

/* Whether the row of a function reaches the threshold. */
static inline bool op_annotation_shows(const struct op_annotation *annotation,
				       const struct op_row *function)
{
	return op_percent(function->cells[0].self,
			  annotation->functions.columns.items[0].samples) >= annotation->threshold;
}

/* Returns NULL unless the function's machine code is found. */
struct op_binary *op_function_code(struct op_profile *profile, u32 function,
				   struct op_machine_code *ret);
/* Takes the @rows of the instruction that ends at the offset @end. Returns whether it had any. */
bool op_instruction_samples(struct op_group *rows, const struct op_function *function,
			    const struct op_machine_code *code, size_t end, struct op_cell *sums,
			    size_t columns);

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
