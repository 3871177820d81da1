/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Kernel functions as a session keeps them. A bundle is a list of functions in one zstd frame, and
 * lies among the session's files.
 */
#ifndef OP_SYMBOLS_KEPT_CODE_H
#define OP_SYMBOLS_KEPT_CODE_H

#include "lib/base/bytes.h"

/* The name of a bundle starts with this, which no build ID does. */
#define OP_BUNDLE_PREFIX "code:"
#define OP_MAX_BUNDLE_BYTES (8 << 20)
/* Code is worth its cost only with so many samples of its own. */
#define OP_MIN_SAMPLES_FOR_CODE 5

struct op_kept_function {
	const char *identity; /* of its image */
	const char *name;
	u64 address; /* in that image */
	u16 machine; /* as in an ELF header */
	struct op_cursor bytes;
	/* For each address that was taken out, its offset and what it led to: a number and a text.
	 */
	struct op_cursor targets;
};

void op_kept_function_add(struct op_bytes *list, const struct op_kept_function *function);
/* Returns false at the end of @list, or where it is damaged. @ret points into it. */
bool op_kept_function_take(struct op_cursor *list, struct op_kept_function *ret);

/* Adds @list as a bundle to a log's record of files. */
void op_bundle_log(struct op_cursor list, struct op_bytes *record);
/* Fills the empty @list. Returns false if the bundle is damaged, or without memory. */
bool op_bundle_unpack(struct op_cursor bundle, struct op_bytes *list);

#endif
