/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files that gzip, xz, zstd, bzip2 or lz4 has compressed. */
#ifndef OP_BASE_PACKED_FILE_H
#define OP_BASE_PACKED_FILE_H

#include "lib/base/error.h"

/* Context of both: @fd is a regular file, whose position they move. */
bool op_file_is_packed(int fd);
/* Hands the plain bytes to @take, block by block, and stops at its first error. @path is for
 * messages. */
struct op_error *op_file_unpack(int fd, const char *path,
				struct op_error *(*take)(void *context, const void *bytes,
							 size_t size),
				void *context);

#endif
