// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "libdb/builder.h"
#include "libdb/store.h"
#include "libdb/tables.h"
#include "libdb/writer.h"

#define STRINGIFY_(value) #value
#define STRINGIFY(value) STRINGIFY_(value)
#define SET_MARK "PRAGMA application_id = " STRINGIFY(OP_DB_APPLICATION_ID)
#define SET_FORMAT "PRAGMA user_version = " STRINGIFY(OP_DB_VERSION)
/* Without WAL, a weaker lock would let in readers, and the commit would have to wait for them. */
#define BEGIN "BEGIN EXCLUSIVE"

struct storing {
	struct op_sql sql;
	struct op_store *store;
	const struct op_log *log;
	struct op_session session;
	struct op_builder builder;
};

struct op_error *op_session_folder_take(struct op_session_folder *folder, int dir,
					const char *shown, const struct op_owner *owner)
{
	*folder = (struct op_session_folder){ .shown = strdup(shown), .owner = *owner };
	folder->dir = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	if (folder->dir < 0)
		return op_error_os(errno, "cannot open %s", shown);
	if (!folder->shown)
		return op_error_no_memory();
	if (flock(folder->dir, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return NULL;
	/* A reader's test of the lock takes a moment. */
	usleep(100000);
	if (flock(folder->dir, LOCK_EX | LOCK_NB) == 0)
		return NULL;
	return op_error_hint(op_error_new("another recorder is writing to %s/" OP_DB_FILE, shown),
			     "end it, or choose another --session-dir");
}

void op_session_folder_release(struct op_session_folder *folder)
{
	op_close_at(&folder->dir);
	free(folder->shown);
	folder->shown = NULL;
}

/* Creates the file for its owner. SQLite would give it the umask's mode, and leave it to root. */
static struct op_error *claim_file(const struct op_session_folder *folder, bool *can_share_memory)
{
	_cleanup_close_ int fd = -1;
	struct op_error *err = op_dir_open_file(folder->dir, folder->shown, OP_DB_FILE, O_RDWR,
						&folder->owner, &fd);
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*can_share_memory = page != MAP_FAILED && munmap(page, 1) == 0;
	return err;
}

/* Returns the file's format. */
static int connect_to(struct op_sql *sql, const char *path)
{
	int format = 0;

	sql->error = sql->error ?: op_db_connect(path, sql->shown, SQLITE_OPEN_READWRITE, &sql->db);
	sql->error = sql->error ?: op_db_check_format(sql->db, sql->shown, &format);
	op_sql_execute(sql, "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY");
	return format;
}

/* WAL lets others read while we write. Its two files stay, as a reader may not be able to make
 * them. */
static void enter_wal(struct op_sql *sql)
{
	op_sql_execute(sql, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 0");
	if (!sql->error)
		sqlite3_file_control(sql->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ true });
}

/*
 * Closing would do this too, but under a lock that turns readers away. It does not wait for them,
 * and what it cannot move now stays safe in the WAL.
 */
static void empty_wal(const struct op_sql *sql)
{
	if (sql->error)
		return;
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
	sqlite3_busy_timeout(sql->db, 0);
	sqlite3_wal_checkpoint_v2(sql->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

/* SQLite fails at this without waiting while a reader has the file open. Returns the trouble. */
static struct op_error *leave_wal(const struct op_sql *sql, int patience_ms)
{
	s64 deadline = op_now() + patience_ms * NSEC_PER_MSEC;
	int result = SQLITE_OK;

	while (!sql->error &&
	       (result = sqlite3_exec(sql->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL)) ==
		       SQLITE_BUSY &&
	       op_now() < deadline)
		sqlite3_sleep(10);
	if (result == SQLITE_OK)
		return NULL;
	return op_error_hint(op_error_new("%s is whole but not compacted: %s", sql->shown,
					  sqlite3_errmsg(sql->db)),
			     "a part of it may be in " OP_DB_FILE
			     "-wal, so copy or move its whole folder");
}

static void put_position(struct op_sql *sql, const struct op_log_position *position)
{
	const struct op_value values[] = { number((s64)position->session),
					   number((s64)position->segment),
					   number((s64)position->offset) };

	op_sql_run(sql, PUT_POSITION, VALUES(values));
}

static void create_tables(struct op_sql *sql, const struct op_session *session)
{
	op_sql_execute(sql, SET_MARK "; " SET_FORMAT);
	op_sql_execute(sql, op_db_create_tables);
	op_sql_execute(sql, op_db_create_views);
	put_position(sql, &(struct op_log_position){ .session = op_log_new_key() });
	if (session->runs.count)
		op_db_write(sql, session, NULL);
}

/* All in one transaction, so that a crash leaves a session of the one format or of the other. */
static void migrate(struct op_sql *sql, int format)
{
	_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };

	if (format == OP_DB_VERSION)
		return;
	op_sql_execute(sql, BEGIN);
	if (format && !sql->error) {
		sql->error = op_db_read_tables(sql->db, sql->shown, format, OP_DB_ALL, &session);
		op_sql_execute(sql, op_db_drop_old_format);
	}
	create_tables(sql, &session);
	op_sql_execute(sql, "COMMIT");
}

static void store_part(struct storing *storing)
{
	op_builder_end_part(&storing->builder);
	op_sql_execute(&storing->sql, BEGIN);
	op_db_write(&storing->sql, &storing->session, &storing->builder.frames);
	put_position(&storing->sql, &storing->store->position);
	op_sql_execute(&storing->sql, "COMMIT");
	op_session_drop_samples(&storing->session);
	op_builder_next_part(&storing->builder);
}

static struct op_error *after_write(void *context, const struct op_log_position *position)
{
	struct storing *storing = context;
	const struct op_log *log = storing->log;
	struct op_error *err;

	op_progress_show("storing the samples: part %" PRIu64 " of %zu",
			 position->segment - log->files.items->number + 1, log->files.count);
	if (op_builder_bytes(&storing->builder) > (storing->store->part_bytes ?: OP_PART_BYTES))
		store_part(storing);
	err = storing->sql.error;
	storing->sql.error = NULL;
	return err;
}

static void add_log(struct storing *storing)
{
	struct op_session *session = &storing->session;
	struct op_store *store = storing->store;
	struct op_sql *sql = &storing->sql;

	sql->error = sql->error ?: op_db_read_position(sql->db, sql->shown, &store->position);
	if (sql->error ||
	    (!op_log_is_beyond(storing->log, &store->position) &&
	     store->moment != OP_STORE_SNAPSHOT))
		return;
	*session = (struct op_session){ .with_times = true, .with_files = true };
	sql->error = op_db_read_tables(sql->db, sql->shown, OP_DB_VERSION, OP_DB_NAMES, session);
	if (!sql->error) {
		op_builder_init(&storing->builder, session, &(struct op_session_mark){},
				sql->shown);
		op_sql_fail(sql,
			    op_builder_add_log(&storing->builder, storing->log, &store->position,
					       after_write, storing));
	}
	if (store->moment == OP_STORE_SNAPSHOT && session->runs.count)
		session->runs.items[session->runs.count - 1].finished = true;
	if (!sql->error)
		store_part(storing);
	op_progress_clear();
	op_builder_deinit(&storing->builder);
	op_session_deinit(session);
}

static void remove_stored_segments(int dir, const struct op_log *log, const struct op_store *store)
{
	char name[OP_LOG_NAME_SIZE];

	op_array_for_each(file, &log->files) {
		if (store->moment != OP_STORE_MEANWHILE || file->number < store->position.segment)
			unlinkat(dir, op_log_name(name, file->number), 0);
	}
}

struct op_error *op_store_log(const struct op_session_folder *folder, struct op_store *store)
{
	_cleanup_free_ char *shown = op_format("%s/" OP_DB_FILE, folder->shown);
	_cleanup_(op_log_close) struct op_log log = {};
	struct storing storing = { .sql.shown = shown, .store = store, .log = &log };
	struct op_sql *sql = &storing.sql;
	char path[OP_DB_PATH_SIZE];
	bool can_use_wal = false;
	int format;

	store->trouble = NULL;
	if (!shown)
		return op_error_no_memory();
	sql->error = op_log_open(&log, folder->dir, shown) ?: claim_file(folder, &can_use_wal);
	format = connect_to(sql, op_db_path(path, folder->dir, OP_DB_FILE));
	if (store->moment >= OP_STORE_LAST)
		store->trouble = leave_wal(sql, store->patience_ms);
	else if (can_use_wal)
		enter_wal(sql);
	migrate(sql, format);
	add_log(&storing);
	if (store->moment < OP_STORE_LAST && can_use_wal)
		empty_wal(sql);
	op_sql_deinit(sql);
	if (!sql->error) {
		remove_stored_segments(folder->dir, &log, store);
		return NULL;
	}
	op_error_destroy(store->trouble);
	store->trouble = NULL;
	return sql->error;
}

struct op_error *op_store_log_in_copy(const struct op_log *log, const char *path, const char *shown)
{
	struct op_store store = { .moment = OP_STORE_LAST };
	struct storing storing = { .sql.shown = shown, .store = &store, .log = log };

	if (log->files.count && connect_to(&storing.sql, path) == OP_DB_VERSION)
		add_log(&storing);
	op_sql_deinit(&storing.sql);
	return storing.sql.error;
}

struct op_error *op_store_session(const struct op_session_folder *folder,
				  const struct op_session *session)
{
	_cleanup_free_ char *shown = op_format("%s/" OP_DB_FILE, folder->shown);
	struct op_sql sql = { .shown = shown };
	char path[OP_DB_PATH_SIZE];

	sql.error = shown ? claim_file(folder, &(bool){ false }) : op_error_no_memory();
	connect_to(&sql, op_db_path(path, folder->dir, OP_DB_FILE));
	op_sql_execute(&sql, BEGIN);
	create_tables(&sql, session);
	op_sql_execute(&sql, "COMMIT");
	op_sql_deinit(&sql);
	return sql.error;
}
