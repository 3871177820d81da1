// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of reader.h that take a session file as it is, without reading its rows. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "libdb/reader.h"
#include "libdb/schema.h"
#include "libdb/writer.h"

static struct op_error *back_up(sqlite3 *source, const char *file, const char *shown)
{
	sqlite3 *copy;
	struct op_error *err = op_db_connect(file, shown, SQLITE_OPEN_READWRITE, &copy);
	sqlite3_backup *backup = err ? NULL : sqlite3_backup_init(copy, "main", source, "main");
	bool done = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;

	if (err)
		return err;
	if (sqlite3_backup_finish(backup) != SQLITE_OK || !done ||
	    sqlite3_exec(copy, "SELECT 1 FROM run; PRAGMA journal_mode = DELETE", NULL, NULL,
			 NULL) != SQLITE_OK)
		err = op_db_error(copy, shown);
	sqlite3_close(copy);
	return err;
}

struct op_error *op_db_copy(const char *from, const char *to)
{
	_cleanup_free_ char *real_path = realpath(from, NULL);
	struct op_output output;
	sqlite3 *source = NULL;
	struct op_error *err =
		op_db_connect(real_path ?: from, from, SQLITE_OPEN_READONLY, &source) ?:
		op_output_open(&output, to);

	if (!err) {
		fchmod(fileno(output.file), 0600);
		err = op_output_close(&output, back_up(source, output.temporary ?: to, to));
	}
	sqlite3_close(source);
	return err;
}

static int extract_file(sqlite3 *db, const char *build_id)
{
	_cleanup_statement_ sqlite3_stmt *row = NULL;
	_cleanup_close_ int fd = -1;
	const void *bytes;

	if (sqlite3_prepare_v2(db, "SELECT bytes FROM file WHERE build_id = ?", -1, &row, NULL) !=
		    SQLITE_OK ||
	    sqlite3_bind_text(row, 1, build_id, -1, SQLITE_STATIC) != SQLITE_OK ||
	    sqlite3_step(row) != SQLITE_ROW)
		return -1;
	bytes = sqlite3_column_blob(row, 0);
	fd = memfd_create(build_id, MFD_CLOEXEC);
	return fd >= 0 && op_write_all(fd, bytes, sqlite3_column_bytes(row, 0)) == 0 ?
		op_take_fd(&fd) :
		-1;
}

int op_db_extract_file(const char *path, const char *build_id)
{
	_cleanup_free_ char *real_path = realpath(path, NULL);
	sqlite3 *db = NULL;
	int fd;

	if (real_path)
		op_error_destroy(op_db_connect(real_path, path, SQLITE_OPEN_READONLY, &db));
	fd = db ? extract_file(db, build_id) : -1;
	sqlite3_close(db);
	return fd;
}

static struct op_error *check_integrity(sqlite3 *db, const char *shown)
{
	_cleanup_statement_ sqlite3_stmt *check = NULL;
	const char *verdict;

	if (sqlite3_prepare_v2(db, "PRAGMA quick_check(1)", -1, &check, NULL) != SQLITE_OK ||
	    sqlite3_step(check) != SQLITE_ROW)
		return op_db_error(db, shown);
	verdict = (const char *)sqlite3_column_text(check, 0);
	return verdict && !strcmp(verdict, "ok") ? NULL :
						   op_db_damaged(shown, "its pages do not add up");
}

struct op_error *op_db_check(int dir, const char *shown_dir)
{
	_cleanup_free_ char *shown = op_format("%s/" OP_DB_FILE, shown_dir);
	struct op_error *err;
	char path[64];
	bool is_empty;
	sqlite3 *db;

	if (!shown)
		return op_error_no_memory();
	if (!op_dir_has(dir, OP_DB_FILE))
		return NULL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d/" OP_DB_FILE, dir);
	/* Writable, as a recorder that died may have left a journal to roll back. */
	err = op_db_connect(path, shown, SQLITE_OPEN_READWRITE, &db);
	if (err)
		return err;
	err = op_db_check_format(db, shown, &is_empty) ?: check_integrity(db, shown);
	sqlite3_close(db);
	return err;
}
