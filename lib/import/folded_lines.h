/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of folded stacks. Each is names with semicolons between them, and one or two counts. */
#ifndef OP_IMPORT_FOLDED_LINES_H
#define OP_IMPORT_FOLDED_LINES_H

#include "lib/import/input.h"

struct op_folded_lines {
	struct op_cursor rest;
	size_t number; /* of the last one */
};

struct op_folded_lines op_folded_lines_of(const struct op_input *input);
/* Gives the next line that is neither blank nor a comment. */
bool op_folded_next_line(struct op_folded_lines *lines, struct op_cursor *ret);
/* Takes a count off the end of @line. Returns false, and leaves it, unless a stack comes first. */
bool op_folded_take_count(struct op_cursor *line, double *ret);
struct op_cursor op_folded_trimmed(struct op_cursor text);

#endif
