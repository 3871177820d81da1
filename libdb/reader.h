/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_LIBDB_READER_H
#define OP_LIBDB_READER_H

#include "lib/base/error.h"
#include "libdb/session.h"

/*
 * Adds the session file @path to @session, as one snapshot even while it is being recorded.
 * Every reference is checked. After an error, @session is good only for op_session_deinit().
 */
struct op_error *op_db_read(const char *path, struct op_session *session);

/* Copies a snapshot, also of a session that is being recorded. */
struct op_error *op_db_copy(const char *from, const char *to);
/* A descriptor with the copy of a binary that the session file @path holds, or -1. */
int op_db_extract_file(const char *path, const char *build_id);

/* Whether the file in the folder @dir, if there is one, is whole and of a format we know. */
struct op_error *op_db_check(int dir, const char *shown);

#endif
