/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Source and machine code, with the samples of each line in a margin. */
#ifndef OP_OPANNOTATE_ANNOTATE_H
#define OP_OPANNOTATE_ANNOTATE_H

#include "lib/profile/kernel_code.h"
#include "lib/profile/source_files.h"
#include "lib/profile/tally.h"
#include "tools/opannotate/disassembler.h"

struct op_annotation {
	struct op_profile *profile;
	struct op_tally functions;
	OP_ARRAY(struct op_row **) by_start; /* places in its list of rows, by first source line */
	struct op_source_files sources;
	struct op_kernel_code kernel_code;
	OP_ARRAY(struct op_disassembler *)
	disassemblers; /* of each image's file, and its kept code */
	FILE *out;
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

/* These three write --source, --assembly and --json. ->functions must have been filled. */
struct op_error *op_annotate_source(struct op_annotation *annotation);
struct op_error *op_annotate_assembly(struct op_annotation *annotation);

struct op_error *op_annotate_json(struct op_annotation *annotation);

/* Whether the row of a function reaches the threshold. */
static inline bool op_annotation_shows(const struct op_annotation *annotation,
				       const struct op_row *function)
{
	return op_percent(op_row_cell(function, 0)->self,
			  annotation->functions.columns.items[0].samples) >= annotation->threshold;
}

/* Finds a function's machine code: as it ran if the session has that, or else in its file. */
bool op_function_code(struct op_annotation *annotation, u32 function, struct op_function_code *ret);
/* Gives the disassembler for @code, which @annotation owns, or NULL for an unknown architecture. */
struct op_error *op_code_disassembler(struct op_annotation *annotation, u32 image,
				      const struct op_function_code *code,
				      struct op_disassembler **ret);
/*
 * Takes the rows of the instruction that ends at the offset @end from the front of @rows, and sets
 * @sums to their samples in each of the @columns. Returns whether there were any rows.
 */
bool op_instruction_samples(struct op_group *rows, const struct op_function *function,
			    const struct op_machine_code *code, size_t end, u64 *sums,
			    size_t columns);

/* Prints @counts, which has a number for each column, or blanks if it is NULL. */
void op_margin_print_counts(const struct op_annotation *annotation, const u64 *counts, FILE *out);
/* These two print a whole margin, up to its colon: from @counts, or from the samples of @row. */
void op_margin_print(const struct op_annotation *annotation, const u64 *counts, FILE *out);
void op_margin_print_row(const struct op_annotation *annotation, const struct op_row *row,
			 FILE *out);
/* Prints a comment with the function's name and its samples. */
void op_margin_print_total(const struct op_annotation *annotation, const struct op_row *function,
			   FILE *out);
/*
 * Prints a line of source with its tabs, and without a newline. Other control characters are
 * escaped.
 */
void op_margin_print_source(const char *line, FILE *out);
/* Prints the classic header, as a C comment. */
void op_margin_print_header(const struct op_annotation *annotation, FILE *out);

#endif
