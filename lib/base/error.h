/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function that can fail returns NULL or an error, which the caller then owns. */
#ifndef OP_BASE_ERROR_H
#define OP_BASE_ERROR_H

#include "lib/base/util.h"

struct op_error {
	int errnum; /* or 0 */
	char *message; /* the cause */
	char *hint; /* the cure, or NULL; may have several lines */
	bool verbatim; /* old scripts match the message, so it is printed without a prefix */
};

#define _error_ __attribute__((returns_nonnull, warn_unused_result))

/*
 * These make an error, and never return NULL. Without memory they all return the one static error
 * that says so, which is safe to destroy.
 */
_error_ struct op_error *op_error_no_memory(void);
_error_ _printf_(1, 2) struct op_error *op_error_new(const char *format, ...);
_error_ _printf_(1, 2) struct op_error *op_error_verbatim(const char *format, ...);
/* Makes an error whose message ends with the description of @errnum. */
_error_ _printf_(2, 3) struct op_error *op_error_os(int errnum, const char *format, ...);
/* Adds a line to the hint, and returns @error. */
_error_ _printf_(2, 3) struct op_error *op_error_hint(struct op_error *error, const char *format,
						      ...);
/* @error may be NULL. */
void op_error_destroy(struct op_error *error);

/* Returns @first if that is an error, else @second. Destroys the other. */
struct op_error *op_error_first(struct op_error *first, struct op_error *second);
/* Prints the message and the hints, with @program as their prefix. The caller keeps @error. */
void op_error_print(const struct op_error *error, const char *program, FILE *out);
/* For main(): prints and destroys @error, if any, and returns the exit status. */
int op_error_exit_status(struct op_error *error, const char *program);

#endif
