// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of reader.h that take a session file as it is, without reading its rows. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "libdb/reader.h"
#include "libdb/store.h"
#include "libdb/tables.h"

/* Copies a snapshot of @source into the empty file @to. The copy needs no other file. */
static struct op_error *back_up(sqlite3 *source, const char *from_shown, const char *to,
				const char *to_shown)
{
	sqlite3 *copy;
	struct op_error *err = op_db_connect(to, to_shown, SQLITE_OPEN_READWRITE, &copy);
	sqlite3_backup *backup = err ? NULL : sqlite3_backup_init(copy, "main", source, "main");
	int result = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;

	if (err)
		return err;
	if (sqlite3_backup_finish(backup) != SQLITE_OK || result != SQLITE_DONE ||
	    sqlite3_exec(copy, "SELECT 1 FROM run; PRAGMA journal_mode = DELETE", NULL, NULL,
			 NULL) != SQLITE_OK)
		err = result == SQLITE_BUSY ? op_db_locked(from_shown) :
					      op_db_error(copy, to_shown);
	sqlite3_close(copy);
	return err;
}

struct op_error *op_db_copy(const char *from, const char *to)
{
	_cleanup_(op_db_source_close) struct op_db_source source;
	struct op_output output;
	struct op_error *err = op_db_source_open(&source, from) ?: op_output_open(&output, to);

	if (err)
		return err;
	fchmod(fileno(output.file), 0600);
	err = back_up(source.db, from, output.temporary ?: to, to);
	return op_output_close(
		&output, err ?: op_store_log_in_copy(&source.log, output.temporary ?: to, to));
}

struct op_error *op_db_copy_between(int from_dir, const char *from_shown, int to_dir,
				    const char *to_shown)
{
	char from[OP_DB_PATH_SIZE], to[OP_DB_PATH_SIZE];
	sqlite3 *source = NULL;
	struct op_error *err = op_db_connect(op_db_path(from, from_dir, OP_DB_FILE), from_shown,
					     SQLITE_OPEN_READONLY, &source);

	err = err ?: back_up(source, from_shown, op_db_path(to, to_dir, OP_DB_FILE), to_shown);
	sqlite3_close(source);
	return err;
}

static bool read_from_table(sqlite3 *db, const char *prefix, struct op_session *to)
{
	_cleanup_statement_ sqlite3_stmt *row = NULL;

	if (sqlite3_prepare_v2(db, "SELECT build_id, bytes FROM file WHERE instr(build_id, ?) = 1",
			       -1, &row, NULL) != SQLITE_OK ||
	    sqlite3_bind_text(row, 1, prefix, -1, SQLITE_STATIC) != SQLITE_OK)
		return true;
	while (sqlite3_step(row) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(row, 0);
		const void *bytes = sqlite3_column_blob(row, 1);

		if (name && bytes &&
		    !op_session_add_file(to, name, bytes, sqlite3_column_bytes(row, 1)))
			return false;
	}
	return true;
}

static bool read_from_segment(const struct op_log_segment *segment, const char *prefix,
			      struct op_session *to)
{
	struct op_log_write write;
	struct op_cursor bytes;
	size_t offset = 0;

	while (op_log_segment_next(segment, &offset, &write)) {
		while (op_cursor_left(&write.records[OP_LOG_FILES])) {
			const char *name = op_log_take_file(&write.records[OP_LOG_FILES], &bytes);

			if (op_starts_with(name, prefix) &&
			    !op_session_add_file(to, name, bytes.at, op_cursor_left(&bytes)))
				return false;
		}
	}
	return true;
}

bool op_db_read_files(const char *path, const char *prefix, struct op_session *to)
{
	_cleanup_(op_db_source_close) struct op_db_source source;
	struct op_log_position position = {};
	bool whole;

	op_error_destroy(op_db_source_open(&source, path));
	if (!source.db)
		return true;
	if (source.log.files.count)
		op_error_destroy(op_db_read_position(source.db, path, &position));
	whole = read_from_table(source.db, prefix, to);
	op_array_for_each(file, &source.log.files) {
		struct op_log_segment segment = {};

		if (op_log_file_is_beyond(file, &position))
			op_error_destroy(
				op_log_segment_read(&segment, file, position.session, path));
		whole = whole && read_from_segment(&segment, prefix, to);
		free(segment.bytes);
	}
	return whole;
}

/* The last copy is the best. */
int op_db_extract_file(const char *path, const char *build_id)
{
	_cleanup_(op_session_deinit) struct op_session found = {};
	const struct op_file_row *last = NULL;
	_cleanup_close_ int fd = -1;

	op_db_read_files(path, build_id, &found);
	op_array_for_each(file, &found.files)
		last = strcmp(file->build_id, build_id) ? last : file;
	fd = last ? memfd_create(build_id, MFD_CLOEXEC) : -1;
	return fd >= 0 && op_write_all(fd, last->bytes, last->size) >= 0 ? op_take_fd(&fd) : -1;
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
	char path[OP_DB_PATH_SIZE];
	sqlite3 *db;
	int format;

	if (!shown)
		return op_error_no_memory();
	if (!op_dir_has(dir, OP_DB_FILE))
		return NULL;
	/* Writable, as a recorder that died may have left a journal to roll back. */
	err = op_db_connect(op_db_path(path, dir, OP_DB_FILE), shown, SQLITE_OPEN_READWRITE, &db);
	if (err)
		return err;
	err = op_db_check_format(db, shown, &format) ?: check_integrity(db, shown);
	sqlite3_close(db);
	return err;
}

bool op_db_last_run_has(int dir, const char *condition)
{
	_cleanup_free_ char *query = op_format("SELECT %s FROM run ORDER BY id DESC", condition);
	char path[OP_DB_PATH_SIZE];
	sqlite3_stmt *row = NULL;
	sqlite3 *db = NULL;
	bool has_it;

	op_error_destroy(op_db_connect(op_db_path(path, dir, OP_DB_FILE), OP_DB_FILE,
				       SQLITE_OPEN_READWRITE, &db));
	has_it = db && query && sqlite3_prepare_v2(db, query, -1, &row, NULL) == SQLITE_OK &&
		sqlite3_step(row) == SQLITE_ROW && sqlite3_column_int(row, 0);
	sqlite3_finalize(row);
	sqlite3_close(db);
	return has_it;
}
