/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens session files. Their folder may be another user's, and SQLite trusts what it finds beside
 * a database. These connections touch no file outside the folder, whatever is planted in it.
 */
#ifndef OP_LIBDB_CONNECTION_H
#define OP_LIBDB_CONNECTION_H

#include <limits.h>
#include <sqlite3.h>

#include "libdb/log_reader.h"

/* How long a statement waits for another program's lock, by default. */
#define OP_DB_PATIENCE_MS 10000
#define OP_DB_PATH_SIZE (sizeof("/proc/self/fd/2147483647/") + NAME_MAX)

/*
 * Fills in and returns a path to @name that goes through the descriptor @dir. The path stays in
 * that folder even if the folder is renamed, and is valid while @dir is open.
 */
const char *op_db_path(char path[OP_DB_PATH_SIZE], int dir, const char *name);
/*
 * Opens the database at @path, without first resolving links as SQLite would. @flags are SQLite's,
 * and @shown names the file in messages. The caller closes *@ret with sqlite3_close().
 */
struct op_error *op_db_connect(const char *path, const char *shown, int flags, sqlite3 **ret);

/* A connection that only reads. */
struct op_db_source {
	sqlite3 *db; /* NULL while it is closed */
	int dir; /* the file's folder, opened with O_PATH */
	struct op_log log;
};

/*
 * Opens a session file, and its log, by a path that a user gave. If a recorder died in the middle
 * of a transaction, this undoes that first.
 */
struct op_error *op_db_source_open(struct op_db_source *source, const char *path);
/* Is also safe after an open that failed, and a second time. */
void op_db_source_close(struct op_db_source *source);

#endif
