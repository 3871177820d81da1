/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session file's format, for the reader and the writer. */
#ifndef OP_LIBDB_SCHEMA_H
#define OP_LIBDB_SCHEMA_H

#include <sqlite3.h>

#include "lib/base/error.h"

#define OP_DB_APPLICATION_ID 0x6f70726f
#define OP_DB_VERSION 1

/* The table "recent" as rows like those of "sample". */
#define OP_DB_RECENT_SAMPLES \
	"SELECT CAST(key AS INT), task, event, cpu, flags, value FROM recent, json_each(counts)"

extern const char op_db_tables[];
/* For users of SQL. Our own code reads only the tables. */
extern const char op_db_views[];
/* Only a recorder needs the indexes, and they would double the size of a finished session. */
extern const char op_db_create_indexes[], op_db_create_stack_indexes[];
extern const char op_db_drop_indexes[];

/*
 * Opens @path as it is, where SQLite would resolve links first. A path through /proc/self/fd
 * thus stays in its folder whatever happens to the folder's name. @shown names it in messages.
 */
struct op_error *op_db_connect(const char *path, const char *shown, int flags, sqlite3 **ret);
/* Refuses all but a session of our version. With @is_empty, an empty database passes too. */
struct op_error *op_db_check_format(sqlite3 *db, const char *shown, bool *is_empty);
/* Describes the last failure of @db. */
_error_ struct op_error *op_db_error(sqlite3 *db, const char *shown);
_error_ struct op_error *op_db_damaged(const char *shown, const char *detail);

static inline void op_db_finalize_at(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define _cleanup_statement_ _cleanup_(op_db_finalize_at)

#endif
