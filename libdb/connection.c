// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "lib/base/dir.h"
#include "lib/base/text.h"
#include "libdb/connection.h"
#include "libdb/errors.h"
#include "libdb/session.h"
#include "libdb/vfs.h"

/* A session directory holds this many parts of a session's path: samples/NAME/profile.db. */
#define PARTS_IN_SESSION_DIR 3

const char *op_db_path(char path[OP_DB_PATH_SIZE], int dir, const char *name)
{
	snprintf(path, OP_DB_PATH_SIZE, "/proc/self/fd/%d/%s", dir, name);
	return path;
}

struct op_error *op_db_connect(const char *path, const char *shown, int flags, sqlite3 **ret)
{
	static const char *needed_modules[] = { "json_each", NULL };
	struct op_error *err = op_vfs_register() ?: op_vfs_check_files(path, shown);
	sqlite3 *db;

	if (err)
		return err;
	if (sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, OP_VFS_NAME) != SQLITE_OK) {
		err = op_db_error(db, shown);
		sqlite3_close(db);
		return err;
	}
	/* The file may be anyone's work, so nothing in it gets to run. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, true, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
	sqlite3_drop_modules(db, needed_modules);
	sqlite3_busy_timeout(db, OP_DB_PATIENCE_MS);
	*ret = db;
	return NULL;
}

/* SQLite looks for a journal to roll back when it first reads the file. */
static bool read_header(sqlite3 *db)
{
	return sqlite3_exec(db, "PRAGMA schema_version", NULL, NULL, NULL) == SQLITE_OK;
}

static struct op_error *roll_back(const char *path, const char *shown)
{
	sqlite3 *db = NULL;
	struct op_error *err = op_db_connect(path, shown, SQLITE_OPEN_READWRITE, &db);

	if (!err && !read_header(db))
		err = op_db_error(db, shown);
	sqlite3_close(db);
	return err;
}

static struct op_error *connect_to_read(const char *path, const char *shown, sqlite3 **db)
{
	struct op_error *err = op_db_connect(path, shown, SQLITE_OPEN_READONLY, db);

	if (err || read_header(*db))
		return err;
	if (sqlite3_extended_errcode(*db) == SQLITE_READONLY_ROLLBACK)
		return roll_back(path, shown);
	/* The file itself is open, so it is the log's index that could not be made. */
	if (sqlite3_errcode(*db) == SQLITE_CANTOPEN && sqlite3_system_errno(*db) == ENOENT)
		return op_error_hint(
			op_error_new(
				"%s was not closed, and its -shm file is missing and cannot be made here",
				shown),
			"copy its folder to a place where you may write, and use the copy");
	return op_db_error(*db, shown);
}

/* Without /proc, as in a bare chroot, a file can be reached only by the name of its folder. */
static char *path_within(int dir, const char *name, const char *path)
{
	char within[OP_DB_PATH_SIZE];

	if (access("/proc/self/fd", X_OK) < 0)
		return realpath(path, NULL);
	return strdup(op_db_path(within, dir, name));
}

static struct op_error *find_file(struct op_db_source *source, const char *path, char **ret)
{
	char name[NAME_MAX + 1];
	struct op_error *err;

	/* No tool of ours makes such a link, so not even the user's own is followed. */
	if (!strcmp(op_base_name(path), OP_DB_FILE) && op_dir_has_link(AT_FDCWD, path))
		return op_error_hint(op_error_new("%s is a symbolic link", path),
				     "if you trust it, name the file that it leads to");
	err = op_dir_locate(path, PARTS_IN_SESSION_DIR, &source->dir, name);
	if (err)
		return err;
	*ret = faccessat(source->dir, name, R_OK, 0) == 0 ? path_within(source->dir, name, path) :
							    NULL;
	if (!*ret)
		return op_error_os(errno, "cannot read %s", path);
	return strcmp(name, OP_DB_FILE) != 0 ? NULL : op_log_open(&source->log, source->dir, path);
}

struct op_error *op_db_source_open(struct op_db_source *source, const char *path)
{
	_cleanup_free_ char *found = NULL;
	struct op_error *err;

	*source = (struct op_db_source){ .dir = -1 };
	err = find_file(source, path, &found);
	if (err && err->errnum == EACCES)
		err = op_error_hint(err, "a session is for root and for whoever ran sudo");
	err = err ?: connect_to_read(found, path, &source->db);
	if (err)
		op_db_source_close(source);
	return err;
}

void op_db_source_close(struct op_db_source *source)
{
	sqlite3_close(source->db);
	source->db = NULL;
	op_close_at(&source->dir);
	op_log_close(&source->log);
}
