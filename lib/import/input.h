/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A whole file in memory. What comes through a pipe, or is compressed, goes to a temporary file
 * first. */
#ifndef OP_IMPORT_INPUT_H
#define OP_IMPORT_INPUT_H

#include "lib/base/cursor.h"
#include "lib/base/error.h"

/* The path that stands for standard input. */
#define OP_STANDARD_INPUT "-"

/* A zeroed one is empty. */
struct op_input {
	const u8 *bytes;
	size_t size;
	s64 modified_ns; /* since 1970 */
};

/* A temporary file that has no name. A zeroed one is empty. */
struct op_spool {
	FILE *file;
	u64 size;
	u64 packed_size; /* of what its bytes are unpacked from, or 0 */
};

/* Standard input becomes the temporary file, so that it can be opened again, also by a child. */
struct op_error *op_input_open(struct op_input *input, const char *path);
/* Whether @path is a compressed file. */
bool op_input_is_packed(const char *path);
void op_input_close(struct op_input *input);
/* Gives back the memory of all that has been read. The bytes stay valid, and are mapped again. */
void op_input_trim(const struct op_input *input);

/* Appends to @spool what has been read from @path. */
struct op_error *op_spool_add(struct op_spool *spool, const char *path, const void *bytes,
			      size_t size);
/* Gives what @spool holds. The result outlasts it. */
struct op_error *op_spool_map(struct op_spool *spool, const char *path, struct op_input *ret);
void op_spool_deinit(struct op_spool *spool);

static inline struct op_cursor op_input_cursor(const struct op_input *input)
{
	static const u8 nothing[1];
	const u8 *bytes = input->bytes ?: nothing;

	return (struct op_cursor){ .at = bytes, .end = bytes + input->size };
}

static inline bool op_input_starts_with(const struct op_input *input, const char *magic)
{
	return input->size && input->size >= strlen(magic) &&
		!memcmp(input->bytes, magic, strlen(magic));
}

#endif
