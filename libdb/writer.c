// SPDX-License-Identifier: GPL-2.0-or-later
/* Opens, commits and finishes the file. The other writer_*.c have the rest of writer.h. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "lib/base/text.h"
#include "libdb/format1.h"
#include "libdb/statements.h"
#include "libdb/writer.h"

#define COMPACT_FILE OP_DB_FILE ".new"
#define STRINGIFY_(value) #value
#define STRINGIFY(value) STRINGIFY_(value)
#define SET_MARK "PRAGMA application_id = " STRINGIFY(OP_DB_APPLICATION_ID)
#define SET_FORMAT "PRAGMA user_version = " STRINGIFY(OP_DB_VERSION)
#define LEAVE_WAL_PATIENCE_MS 2000
/* Without WAL, a weaker lock would let in readers, and the commit would have to wait for them. */
#define BEGIN "BEGIN EXCLUSIVE"

bool op_db_writer_is_first(const struct op_db_writer *writer)
{
	return writer->is_first;
}

bool op_db_writer_is_removed(const struct op_db_writer *writer)
{
	int has_moved = false;

	/* SQLite's path goes by the folder's descriptor, so a folder that was renamed is no move.
	 */
	sqlite3_file_control(writer->db, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
	return has_moved;
}

void op_db_writer_set_patience(struct op_db_writer *writer, int milliseconds)
{
	writer->patience_ms = milliseconds;
	sqlite3_busy_timeout(writer->db, milliseconds);
}

void op_db_begin(struct op_db_writer *writer)
{
	op_sql_execute(writer, BEGIN);
}

bool op_db_try_begin(struct op_db_writer *writer)
{
	int result;

	if (writer->error || !sqlite3_get_autocommit(writer->db))
		return true;
	result = sqlite3_exec(writer->db, BEGIN, NULL, NULL, NULL);
	if (result != SQLITE_OK && result != SQLITE_BUSY)
		op_sql_fail(writer);
	return result != SQLITE_BUSY;
}

struct op_error *op_db_writer_locked_out(const struct op_db_writer *writer)
{
	return op_db_locked(writer->shown);
}

struct op_error *op_db_commit(struct op_db_writer *writer)
{
	struct op_error *err;

	op_sql_write_batches(writer);
	op_sql_write_stacks(writer);
	op_sql_execute(writer, "COMMIT");
	err = writer->error;
	if (err)
		writer->error = op_error_new("an earlier write to %s failed", writer->shown);
	return err;
}

struct op_error *op_db_end_last_run(struct op_db_writer *writer)
{
	op_db_begin(writer);
	op_sql_execute(writer, "UPDATE run SET finished = 1 WHERE id = (SELECT max(id) FROM run)");
	return op_db_commit(writer);
}

/* Creates the file for its owner. SQLite would give it the umask's mode, and leave it to root. */
static struct op_error *claim_file(struct op_db_writer *writer, const char *name,
				   char path[OP_DB_PATH_SIZE])
{
	_cleanup_close_ int fd = -1;

	op_db_path(path, writer->dir, name);
	return op_dir_open_file(writer->dir, writer->shown_dir, name, O_RDONLY, &writer->owner,
				&fd);
}

/*
 * WAL lets reports read during a run, but needs shared memory that 9p may not give. This must come
 * before SQLite opens the file, as closing a descriptor drops its locks.
 */
static bool can_share_memory(int dir)
{
	_cleanup_close_ int fd =
		openat(dir, OP_DB_FILE, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return page != MAP_FAILED && munmap(page, 1) == 0;
}

/* The lock on the folder also tells readers that the last run is still going on. */
static struct op_error *take_folder(struct op_db_writer *writer, int dir, const char *shown)
{
	writer->dir = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	if (writer->dir < 0)
		return op_error_os(errno, "cannot open %s", shown);
	writer->shown_dir = strdup(shown);
	writer->shown = op_format("%s/" OP_DB_FILE, shown);
	if (!writer->shown_dir || !writer->shown)
		return op_error_no_memory();
	if (flock(writer->dir, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return NULL;
	/* A reader's test of the lock takes a moment. */
	usleep(100000);
	if (flock(writer->dir, LOCK_EX | LOCK_NB) == 0)
		return NULL;
	return op_error_hint(op_error_new("another recorder is writing to %s", writer->shown),
			     "end it, or choose another --session-dir");
}

/* All in one transaction, so that a crash leaves a session of the one format or of the other. */
static struct op_error *prepare_tables(struct op_db_writer *writer, int format)
{
	op_db_begin(writer);
	op_sql_execute(writer, op_db_drop_views);
	if (!format) {
		op_sql_execute(writer, SET_MARK);
		op_sql_execute(writer, op_db_lasting_tables);
		op_sql_execute(writer, op_db_sample_tables);
	} else if (format == 1) {
		op_sql_execute(writer, op_format1_take_apart);
		op_sql_execute(writer, op_db_sample_tables);
		op_sql_execute(writer, op_format1_put_together);
	}
	op_sql_execute(writer, format < 3 ? op_db_packed_tables : op_db_unpack_locations);
	if (format < 4)
		op_sql_execute(writer, op_db_add_busy_time);
	op_sql_execute(writer, SET_FORMAT);
	op_sql_execute(writer, op_db_live_views);
	op_sql_execute(writer, op_db_create_indexes);
	/* A recorder that died may have left recent rows. */
	op_db_settle(writer, &(struct op_settling){});
	return op_db_commit(writer);
}

static struct op_error *connect_file(struct op_db_writer *writer, const char *path, int *format)
{
	bool use_wal = can_share_memory(writer->dir);
	struct op_error *err =
		op_db_connect(path, writer->shown, SQLITE_OPEN_READWRITE, &writer->db);

	err = err ?: op_db_check_format(writer->db, writer->shown, format);
	if (err)
		return err;
	if (use_wal)
		op_sql_execute(writer, "PRAGMA journal_mode = WAL");
	op_sql_execute(writer, "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
	return NULL;
}

static struct op_error *prepare_file(struct op_db_writer *writer)
{
	char path[OP_DB_PATH_SIZE];
	int format = 0;
	struct op_error *err =
		claim_file(writer, OP_DB_FILE, path) ?: connect_file(writer, path, &format);

	if (err)
		return err;
	writer->is_first = !format;
	return prepare_tables(writer, format);
}

/* Leaves it to the caller to open the file. */
static struct op_db_writer *allocate(const struct op_owner *owner)
{
	struct op_db_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->owner = *owner;
	writer->patience_ms = OP_DB_PATIENCE_MS;
	writer->locations = (struct op_row_batch){ .add_one = ADD_LOCATION, .columns = 3 };
	writer->frames = (struct op_row_batch){ .add_one = ADD_FRAME, .columns = 2 };
	writer->samples = (struct op_row_batch){ .add_one = ADD_SAMPLE, .columns = 7 };
	writer->packed_samples.add_page = ADD_SAMPLE_PAGE;
	writer->packed_samples.columns = OP_NR_SAMPLE_COLUMNS;
	return writer;
}

struct op_error *op_db_writer_create(int dir, const char *shown, const struct op_owner *owner,
				     struct op_db_writer **ret)
{
	struct op_db_writer *writer = allocate(owner);
	struct op_error *err;

	if (!writer)
		return op_error_no_memory();
	err = take_folder(writer, dir, shown) ?: prepare_file(writer);
	if (err)
		op_db_writer_destroy(writer);
	else
		*ret = writer;
	return err;
}

/*
 * This does not call prepare_file(), which would settle the recent rows. The caller is still going
 * to replace their pages.
 */
struct op_error *op_db_writer_clone(const struct op_db_writer *original, int dir, const char *shown,
				    struct op_db_writer **ret)
{
	struct op_db_writer *writer = allocate(&original->owner);
	char path[OP_DB_PATH_SIZE];
	struct op_error *err;
	int format;

	if (!writer)
		return op_error_no_memory();
	writer->pieces.written = original->pieces.written;
	writer->stacks.written = original->stacks.written;
	op_array_for_each(mark, &original->part_ends) {
		if (!op_array_push(&writer->part_ends, *mark))
			op_sql_no_memory(writer);
	}
	err = take_folder(writer, dir, shown) ?: claim_file(writer, OP_DB_FILE, path);
	err = err ?: op_db_back_up(original->db, original->shown, path, writer->shown);
	err = err ?: connect_file(writer, path, &format);
	/* A read makes SQLite open its log now, while the folder is sure to be there. */
	err = err ?: op_db_check_format(writer->db, writer->shown, &format);
	if (err) {
		op_db_writer_destroy(writer);
		return err;
	}
	op_db_writer_set_patience(writer, original->patience_ms);
	*ret = writer;
	return NULL;
}

/* This fails without waiting while a reader has the file open. */
static bool leave_wal(struct op_db_writer *writer)
{
	s64 deadline = op_now() + MIN(writer->patience_ms, LEAVE_WAL_PATIENCE_MS) * NSEC_PER_MSEC;
	int result;

	while ((result = sqlite3_exec(writer->db, "PRAGMA journal_mode = DELETE", NULL, NULL,
				      NULL)) == SQLITE_BUSY &&
	       op_now() < deadline)
		sqlite3_sleep(10);
	return result == SQLITE_OK;
}

static struct op_error *compact(struct op_db_writer *writer)
{
	_cleanup_close_ int fd = -1;
	char path[OP_DB_PATH_SIZE] = "";
	const struct op_value values[] = { text(path) };
	struct op_error *err = claim_file(writer, COMPACT_FILE, path);

	if (err)
		return err;
	op_db_begin(writer);
	op_db_settle(writer, &(struct op_settling){});
	op_sql_execute(writer, op_db_drop_indexes);
	op_sql_pack_locations(writer);
	op_sql_execute(writer, op_db_drop_views);
	op_sql_execute(writer, op_db_finished_views);
	err = op_db_commit(writer);
	if (err)
		return err;
	op_sql_run(writer, COMPACT, VALUES(values));
	if (writer->error)
		return op_db_commit(writer);
	fd = openat(writer->dir, COMPACT_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fsync(fd) < 0 ||
	    renameat(writer->dir, COMPACT_FILE, writer->dir, OP_DB_FILE) < 0)
		return op_error_os(errno, "cannot replace %s", writer->shown);
	return NULL;
}

struct op_error *op_db_writer_finish(struct op_db_writer *writer)
{
	struct op_error *err;

	/* A new file beside the old one's log would be read as damaged. */
	if (!leave_wal(writer))
		return op_error_hint(op_error_new("%s is whole but not compacted: %s",
						  writer->shown, sqlite3_errmsg(writer->db)),
				     "a part of it may be in " OP_DB_FILE
				     "-wal, so copy or move its whole folder");
	unlinkat(writer->dir, COMPACT_FILE, 0);
	err = compact(writer);
	if (err)
		unlinkat(writer->dir, COMPACT_FILE, 0);
	return err;
}

void op_db_writer_destroy(struct op_db_writer *writer)
{
	if (!writer)
		return;
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(writer->statements[i]);
	sqlite3_finalize(writer->locations.add_all);
	sqlite3_finalize(writer->frames.add_all);
	sqlite3_finalize(writer->samples.add_all);
	free(writer->pieces.text.items);
	free(writer->stacks.text.items);
	free(writer->part_ends.items);
	sqlite3_close(writer->db);
	op_close_at(&writer->dir);
	op_error_destroy(writer->error);
	free(writer->shown_dir);
	free(writer->shown);
	free(writer);
}
