/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a view of a session asks. Each is also a command of opreport or opannotate. */
#ifndef OP_OPTOP_QUESTION_H
#define OP_OPTOP_QUESTION_H

#include "lib/profile/profile.h"

#define OP_MAX_QUESTION_WORDS 24

enum op_question_kind {
	OP_SHOW_ROWS,
	OP_SHOW_WAITS,
	OP_SHOW_LOCKS,
	OP_SHOW_STALLS,
	OP_SHOW_CALLS,
	OP_SHOW_MEMORY,
	OP_SHOW_CALLERS,
	OP_SHOW_CALLEES,
	OP_SHOW_FLAME,
	OP_SHOW_CODE,
	OP_SHOW_TEXT, /* asks nothing */
};

/* Options and words as opreport takes them. */
struct op_word_list {
	const char *items[OP_MAX_QUESTION_WORDS];
	unsigned int count;
};

struct op_question {
	enum op_question_kind kind;
	int axis; /* of rows */
	bool children;
	const char *function; /* of callers, callees and code */
	struct op_word_list subject; /* what a table's row has led to */
	struct op_word_list filters; /* these stay from one table to the next */
};

/* A session that is loaded, and selected for the last question. Set @source, and zero the rest. */
struct op_inquiry {
	struct op_word_list source; /* says which session, and where its files are */
	struct op_profile *profile;
	struct op_query *loaded;
	struct op_query *selected;
	char *loaded_for;
	char *selected_for;
};

/* Returns false if the list is full. It keeps the pointer. */
bool op_word_list_add(struct op_word_list *list, const char *word);
/* Returns the arguments of the command, which end with NULL. They last until the next call. */
char **op_question_arguments(const struct op_question *question, const struct op_word_list *source,
			     struct op_strings *strings);
/* Selects what @question is about. The session is loaded again only if that is needed. */
struct op_error *op_inquiry_ask(struct op_inquiry *inquiry, const struct op_question *question);
void op_inquiry_deinit(struct op_inquiry *inquiry);
/* Returns a pattern, kept in @strings, for an option's list of globs. NULL without memory. */
const char *op_literal_glob(struct op_strings *strings, const char *option, const char *name);

#endif
