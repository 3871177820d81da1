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

/* These four return allocated text, or NULL without memory. */
_printf_(1, 2) char *op_format(const char *format, ...);
_printf_(1, 0) char *op_vformat(const char *format, va_list arguments);
/* Returns @text as op_print_text() would print it. */
char *op_escape(const char *text);
/* Joins @words, which end with NULL, into a command line that a shell would split the same way. */
char *op_shell_quote(char *const *words);

/*
 * Print someone else's text so that it stays text: control characters, invalid UTF-8 and the
 * bytes in @also become \xNN. They return the number of characters printed.
 */
size_t op_print_bytes(FILE *out, const char *bytes, size_t size, const char *also);
size_t op_print_text(FILE *out, const char *text);
/* Prints @text in the same way, and pads it to @width with at least one space. */
void op_print_padded(FILE *out, const char *text, size_t width);

bool op_starts_with(const char *text, const char *prefix);
bool op_ends_with(const char *text, const char *suffix);
/* Returns a pointer to what follows the last slash, or @path itself if nothing does. */
const char *op_base_name(const char *path);
/* Whether @word is an item of the comma-separated @list. */
bool op_list_has(const char *list, const char *word);
/* The same for a list that a user has typed, whose items may be globs. @list may be NULL. */
bool op_list_fits(const char *list, const char *word);
/*
 * Whether the function @name fits one of the glob @patterns, which have spaces between them. The
 * name's leading underscores do not count, and neither does a compiler's suffix such as ".isra.0".
 */
bool op_function_fits(const char *name, const char *patterns);
/* The index of @word in @names, or -1. */
int op_name_index(const char *const *names, size_t count, const char *word);
/* Writes @bytes as lower-case hexadecimal text. @hex needs room for 2 * @size + 1 bytes. */
void op_hex(char *hex, const u8 *bytes, size_t size);

/* Parses a decimal, octal or hexadecimal number. Returns false if @text holds anything else. */
bool op_parse_number(const char *text, u64 *ret);
/* Does the same for a finite number that has no sign, and may have a fraction. */
bool op_parse_decimal(const char *text, double *ret);
/* Parses seconds, which may have the unit s, ms, us or ns, into nanoseconds. */
bool op_parse_seconds(const char *text, s64 *ret);

#endif
