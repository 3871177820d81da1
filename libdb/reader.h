/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_LIBDB_READER_H
#define OP_LIBDB_READER_H

#include "lib/base/error.h"
#include "libdb/session.h"

/*
 * Adds the session file @path to @session, as one snapshot even while it is being recorded.
 * What only its log has is built in memory. Every reference is checked. After an error, @session is
 * good only for op_session_deinit().
 */
struct op_error *op_db_read(const char *path, struct op_session *session);

/* Copies a snapshot of the session @from, even while it is being recorded, to the file @to. */
struct op_error *op_db_copy(const char *from, const char *to);
/* Does the same between two sessions' folders. The target file must exist and be empty. */
struct op_error *op_db_copy_between(int from_dir, const char *from_shown, int to_dir,
				    const char *to_shown);
/*
 * Returns a descriptor of the binary with @build_id that the session @path has saved, or -1. The
 * caller closes it.
 */
int op_db_extract_file(const char *path, const char *build_id);
/* Adds to the files of @to those whose names start with @prefix. Returns false without memory. */
bool op_db_read_files(const char *path, const char *prefix, struct op_session *to);

/*
 * Fails if the session in the folder @dir is damaged or has an unknown format. A folder without a
 * session passes.
 */
struct op_error *op_db_check(int dir, const char *shown);
/* Whether the last run of the session in the folder @dir meets the SQL @condition. */
bool op_db_last_run_has(int dir, const char *condition);

#endif
