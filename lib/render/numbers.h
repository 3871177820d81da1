/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A long JSON list of numbers, kept as its text. jansson would take ten times the time and room. */
#ifndef OP_RENDER_NUMBERS_H
#define OP_RENDER_NUMBERS_H

#include "lib/base/bytes.h"

/* A zeroed one is empty. */
struct op_numbers {
	struct op_bytes text;
};

void op_numbers_add(struct op_numbers *list, s64 number);
/* Adds a millionth of @number. */
void op_numbers_add_millionths(struct op_numbers *list, s64 number);
/* Keeps eight digits. */
void op_numbers_add_real(struct op_numbers *list, double number);
void op_numbers_add_null(struct op_numbers *list);
/*
 * Writes the member @name of an object, and a comma after it. This empties the list. Returns false
 * if memory has run out for it.
 */
bool op_numbers_write(struct op_numbers *list, const char *name, FILE *out);

#endif
