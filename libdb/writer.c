// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of the file and its transactions. writer_rows.c has the rest of writer.h. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "lib/base/text.h"
#include "libdb/statements.h"

#define COMPACT_FILE OP_DB_FILE ".new"
#define STRINGIFY_(value) #value
#define STRINGIFY(value) STRINGIFY_(value)
#define LEAVE_WAL_TIMEOUT (2 * NSEC_PER_SEC)

bool op_db_writer_is_first(const struct op_db_writer *writer)
{
	return writer->is_first;
}

void op_db_begin(struct op_db_writer *writer)
{
	op_sql_execute(writer, "BEGIN IMMEDIATE");
}

struct op_error *op_db_commit(struct op_db_writer *writer)
{
	struct op_error *err;

	op_sql_write_batches(writer);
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

/* SQLite would make the file with the umask's mode, and for root. */
static struct op_error *claim_file(struct op_db_writer *writer, const char *name, char *path,
				   size_t size)
{
	_cleanup_close_ int fd = -1;

	snprintf(path, size, "/proc/self/fd/%d/%s", writer->dir, name);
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

static struct op_error *prepare_file(struct op_db_writer *writer)
{
	struct op_error *err;
	char path[64];
	bool use_wal;

	/* Also tells readers that the last run is still going on. */
	if (flock(writer->dir, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		/* A reader's test of the lock takes a moment. */
		usleep(100000);
		if (flock(writer->dir, LOCK_EX | LOCK_NB) < 0)
			return op_error_hint(
				op_error_new("another recorder is writing to %s", writer->shown),
				"end it, or choose another --session-dir");
	}
	err = claim_file(writer, OP_DB_FILE, path, sizeof(path));
	use_wal = !err && can_share_memory(writer->dir);
	err = err ?: op_db_connect(path, writer->shown, SQLITE_OPEN_READWRITE, &writer->db);
	err = err ?: op_db_check_format(writer->db, writer->shown, &writer->is_first);
	if (err)
		return err;
	if (use_wal)
		op_sql_execute(writer, "PRAGMA journal_mode = WAL");
	op_sql_execute(writer, "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
	op_db_begin(writer);
	if (writer->is_first) {
		op_sql_execute(writer,
			       "PRAGMA application_id = " STRINGIFY(
				       OP_DB_APPLICATION_ID) ";"
							     "PRAGMA user_version = " STRINGIFY(
								     OP_DB_VERSION));
		op_sql_execute(writer, op_db_tables);
		op_sql_execute(writer, op_db_views);
	}
	op_sql_execute(writer, op_db_create_indexes);
	/* What a recorder that died has left. */
	op_db_settle(writer);
	return op_db_commit(writer);
}

struct op_error *op_db_writer_create(int dir, const char *shown, const struct op_owner *owner,
				     struct op_db_writer **ret)
{
	struct op_db_writer *writer = calloc(1, sizeof(*writer));
	struct op_error *err;

	if (!writer)
		return op_error_no_memory();
	writer->owner = *owner;
	writer->locations = (struct op_batch){ .add_one = ADD_LOCATION, .columns = 3 };
	writer->frames = (struct op_batch){ .add_one = ADD_FRAME, .columns = 2 };
	writer->dir = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	if (writer->dir < 0) {
		err = op_error_os(errno, "cannot open %s", shown);
	} else {
		writer->shown_dir = strdup(shown);
		writer->shown = op_format("%s/" OP_DB_FILE, shown);
		err = writer->shown_dir && writer->shown ? prepare_file(writer) :
							   op_error_no_memory();
	}
	if (err)
		op_db_writer_destroy(writer);
	else
		*ret = writer;
	return err;
}

/* This fails without waiting while a reader has the file open. */
static bool leave_wal(struct op_db_writer *writer)
{
	s64 deadline = op_now() + LEAVE_WAL_TIMEOUT;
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
	char path[64];
	const struct op_value values[] = { text(path) };
	struct op_error *err = claim_file(writer, COMPACT_FILE, path, sizeof(path));

	if (err)
		return err;
	op_db_begin(writer);
	op_sql_execute(writer, op_db_drop_indexes);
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
		return op_error_new("%s is whole but not compacted: %s", writer->shown,
				    sqlite3_errmsg(writer->db));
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
	sqlite3_close(writer->db);
	op_close_at(&writer->dir);
	op_error_destroy(writer->error);
	free(writer->shown_dir);
	free(writer->shown);
	free(writer);
}
