/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer to a question, as lines that need no profile. Moving about in one costs nothing. */
#ifndef OP_OPTOP_SHEET_H
#define OP_OPTOP_SHEET_H

#include "tools/optop/question.h"

#define OP_LEADING_WORDS 2

/* In a tree, a line comes before those below it, which have a greater depth. */
struct op_line {
	const char *figures;
	const char *name; /* both are fit for a terminal */
	const char *function; /* as opreport takes it; or NULL */
	const char *leads_to[OP_LEADING_WORDS]; /* the words that choose its samples; may be NULL */
	u64 weight;
	u64 weight_before; /* in a flame graph, of all that lies to its left */
	u32 depth;
	u32 indent;
	u32 end; /* the first line that is not below it */
	u32 parent; /* or OP_NONE */
	bool is_open;
};

/* A zeroed one is empty. */
struct op_sheet {
	struct op_question question;
	struct op_strings strings;
	const char *title;
	const char *columns;
	const char *header; /* of the session, with warnings; or NULL */
	OP_ARRAY(struct op_line) lines;
	bool no_memory;

	u32 cursor;
	u32 top; /* the first line on the screen; in a flame graph, the one that fills its width */
	u32 shift; /* the columns that are left of the screen */
};

void op_sheet_deinit(struct op_sheet *sheet);
/* These two return text that lasts as long as the sheet, and is never NULL. */
_printf_(2, 3) const char *op_sheet_format(struct op_sheet *sheet, const char *format, ...);
const char *op_sheet_escape(struct op_sheet *sheet, const char *text);
/* Adds a line that has none below it so far, and returns its number. */
u32 op_sheet_add(struct op_sheet *sheet, struct op_line line);
/* Adds each line of @text, which is fit for a terminal. Those over @width are broken at a space. */
void op_sheet_add_text(struct op_sheet *sheet, char *text, size_t width);

/* Returns the line that is in sight @steps below @line, or above it; or the last one there is. */
u32 op_sheet_step(const struct op_sheet *sheet, u32 line, int steps);
/* Moves to the next line that has @text, in any case, and unfolds the way there. */
bool op_sheet_find(struct op_sheet *sheet, const char *text, bool backwards);

#endif
