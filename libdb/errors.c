// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/errors.h"

struct op_error *op_db_damaged(const char *shown, const char *detail)
{
	return op_error_hint(
		op_error_new("%s is damaged, or is no session: %s", shown, detail),
		"it has been left as it is; move it away to record a new session there");
}

struct op_error *op_db_unmarked(const char *shown)
{
	return op_db_damaged(shown, "it lacks the mark of a session file");
}

struct op_error *op_db_locked(const char *shown)
{
	return op_error_hint(op_error_new("another program holds a lock on %s", shown),
			     "end its transaction; 'lslocks' shows who it is");
}

struct op_error *op_db_hint_at_room(struct op_error *error)
{
	return op_error_hint(error, "free some space, or choose another disk with --session-dir");
}

struct op_error *op_db_error(sqlite3 *db, const char *shown)
{
	switch (sqlite3_errcode(db)) {
	case SQLITE_NOMEM:
		return op_error_no_memory();
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR:
		return op_db_damaged(shown, sqlite3_errmsg(db));
	case SQLITE_BUSY:
		return op_db_locked(shown);
	case SQLITE_FULL:
		return op_db_hint_at_room(op_error_os(ENOSPC, "cannot write %s", shown));
	case SQLITE_READONLY:
		if (sqlite3_extended_errcode(db) == SQLITE_READONLY_ROLLBACK)
			return op_error_hint(
				op_error_new(
					"%s holds half a transaction, which cannot be undone here",
					shown),
				"copy its folder to a place where you may write, and use the copy");
		break;
	case SQLITE_CANTOPEN:
	case SQLITE_IOERR:
		if (sqlite3_system_errno(db))
			return op_error_os(sqlite3_system_errno(db), "cannot use %s", shown);
		break;
	}
	return op_error_new("cannot use %s: %s", shown, sqlite3_errmsg(db));
}
