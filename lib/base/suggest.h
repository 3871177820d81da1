/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "Did you mean ...?" */
#ifndef OP_BASE_SUGGEST_H
#define OP_BASE_SUGGEST_H

#include "lib/base/error.h"

#define OP_SUGGESTION_SIZE 128

/* Set @wanted, and zero the rest. */
struct op_suggestions {
	const char *wanted;
	size_t count;
	struct {
		size_t distance;
		char name[OP_SUGGESTION_SIZE];
	} best[3];
};

/* Keeps a copy of @name if it is among the three nearest to ->wanted so far. */
void op_suggestions_offer(struct op_suggestions *suggestions, const char *name);
/* Adds the nearest names, if any is near, to @error and returns it. */
_error_ struct op_error *op_suggestions_hint(const struct op_suggestions *suggestions,
					     struct op_error *error);

#endif
