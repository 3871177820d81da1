/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What optop shows, as lines of text. */
#ifndef OP_OPTOP_PAGE_H
#define OP_OPTOP_PAGE_H

#include "tools/optop/live.h"

/* The lines before the first function. */
#define OP_PAGE_HEADER_LINES 4

struct op_page {
	size_t rows; /* of functions and callers, at most */
	const char *opened; /* the function whose callers are shown, or NULL */
};

/* Prints the header, and then the functions or the callers of the opened function. */
void op_page_print(struct op_live *live, const struct op_page *page, FILE *out);
/* Returns the label of the function in the row @index. It is valid until the next refresh. */
const char *op_page_function(const struct op_live *live, size_t index);

#endif
