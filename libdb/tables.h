/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the tables of an open session file. reader.h is for those who have its path. */
#ifndef OP_LIBDB_TABLES_H
#define OP_LIBDB_TABLES_H

#include "libdb/log_format.h"
#include "libdb/schema.h"
#include "libdb/session.h"

enum op_db_extent {
	OP_DB_NAMES, /* only the tables that op_session_drop_samples() leaves */
	OP_DB_ALL,
	OP_DB_COARSE, /* all, but rows may be merged if the session's options allow it */
};

/* Adds the file's rows to @session, and checks every reference. */
struct op_error *op_db_read_tables(sqlite3 *db, const char *shown, int format,
				   enum op_db_extent extent, struct op_session *session);
/* Only the present format has a log. */
struct op_error *op_db_read_position(sqlite3 *db, const char *shown, struct op_log_position *ret);

#endif
