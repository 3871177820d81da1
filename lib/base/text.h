/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_BASE_TEXT_H
#define OP_BASE_TEXT_H

#include <stdarg.h>

#include "lib/base/util.h"

/* Text that is printed to memory. It must stay in place while it is open. */
struct op_text {
	FILE *out;
	char *bytes;
	size_t size;
};

/* Returns ->out, or NULL without memory. */
FILE *op_text_open(struct op_text *text);
/* Returns the allocated text, or NULL if memory ran out at any step, the open included. */
char *op_text_close(struct op_text *text);

/* These return allocated text, or NULL without memory. */
_printf_(1, 2) char *op_format(const char *format, ...);
_printf_(1, 0) char *op_vformat(const char *format, va_list arguments);
char *op_escape(const char *text);
char *op_shell_quote(char *const *words);

/*
 * Print someone else's text so that it stays text: control characters, invalid UTF-8 and the
 * bytes in @also become \xNN. They return the number of characters printed.
 */
size_t op_print_bytes(FILE *out, const char *bytes, size_t size, const char *also);
size_t op_print_text(FILE *out, const char *text);
/* Pads to @width, with at least one space. */
void op_print_padded(FILE *out, const char *text, size_t width);

bool op_starts_with(const char *text, const char *prefix);
bool op_ends_with(const char *text, const char *suffix);
const char *op_base_name(const char *path);
/* Whether @word is an item of the comma-separated @list. */
bool op_list_has(const char *list, const char *word);
/* The index of @word in @names, or -1. */
int op_name_index(const char *const *names, size_t count, const char *word);
/* @hex needs room for 2 * @size + 1 bytes. */
void op_hex(char *hex, const u8 *bytes, size_t size);

/* Decimal, octal or hexadecimal, and nothing else in @text. */
bool op_parse_number(const char *text, u64 *ret);
bool op_parse_decimal(const char *text, double *ret);

#endif
