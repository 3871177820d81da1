/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The errors about a session, which @shown names. */
#ifndef OP_LIBDB_ERRORS_H
#define OP_LIBDB_ERRORS_H

#include <sqlite3.h>

#include "lib/base/error.h"

/*
 * The first describes the last failure of @db. An unmarked file is one that lacks
 * OP_DB_APPLICATION_ID.
 */
_error_ struct op_error *op_db_error(sqlite3 *db, const char *shown);
_error_ struct op_error *op_db_damaged(const char *shown, const char *detail);
_error_ struct op_error *op_db_unmarked(const char *shown);
_error_ struct op_error *op_db_locked(const char *shown);
/* Adds the cure for a full disk, and returns @error. */
_error_ struct op_error *op_db_hint_at_room(struct op_error *error);

#endif
