/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the segments of a session's log, and takes them apart into writes. */
#ifndef OP_LIBDB_LOG_READER_H
#define OP_LIBDB_LOG_READER_H

#include "lib/base/array.h"
#include "lib/base/error.h"
#include "libdb/log_format.h"

struct op_log_file {
	u64 number;
	int fd;
	s64 began; /* only its writer knows this time of op_now() */
};

/* A zeroed one is empty. */
struct op_log {
	OP_ARRAY(struct op_log_file) files; /* by number */
};

/*
 * Opens the segments in the folder @dir, beside the session's file that @shown names. Do this
 * before reading that file: a segment is removed once the file has it, so then none can be missed.
 * Close must follow in any case.
 */
struct op_error *op_log_open(struct op_log *log, int dir, const char *shown);
void op_log_close(struct op_log *log);
/* Whether @file, or any file of @log, has something beyond @position. */
bool op_log_file_is_beyond(const struct op_log_file *file, const struct op_log_position *position);
bool op_log_is_beyond(const struct op_log *log, const struct op_log_position *position);

/* A segment in memory, up to its last whole write. */
struct op_log_segment {
	struct op_log_header header;
	u8 *bytes;
	size_t size;
};

/* Fails unless the segment is of @session. The caller frees ->bytes in any case. */
struct op_error *op_log_segment_read(struct op_log_segment *segment, const struct op_log_file *file,
				     u64 session, const char *shown);
/*
 * Takes the write at *@offset, which starts as 0, and moves past it. Returns false after the last.
 */
bool op_log_segment_next(const struct op_log_segment *segment, size_t *offset,
			 struct op_log_write *ret);

#endif
