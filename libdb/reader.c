// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>

#include "libdb/reader.h"
#include "libdb/reader_state.h"

/* Details, calls, times and recent rows refer to rows that a coarse reader would have merged. */
static bool may_be_coarse(const struct op_db_reader *reader, sqlite3 *db)
{
	static const char query[] = "SELECT 1 FROM detail UNION ALL SELECT 1 FROM arc"
				    " UNION ALL SELECT 1 FROM recent";
	_cleanup_statement_ sqlite3_stmt *rows = NULL;

	return reader->session->is_coarse && !reader->session->with_times && reader->format > 1 &&
		sqlite3_prepare_v2(db, query, -1, &rows, NULL) == SQLITE_OK &&
		sqlite3_step(rows) == SQLITE_DONE;
}

static struct op_error *read_tables(struct op_db_reader *reader, sqlite3 *db,
				    struct op_coarse_reader *coarse)
{
	struct op_error *err;

	if (sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
		return op_db_error(db, reader->path);
	err = op_db_check_format(db, reader->path, &reader->format);
	if (!err && !reader->format)
		return op_db_unmarked(reader->path);
	err = err ?: op_db_read_table(reader, db, RUNS);
	if (!err && may_be_coarse(reader, db)) {
		op_coarse_init(coarse, reader->session);
		reader->coarse = coarse;
	}
	for (int table = RUNS + 1; !err && table < TIMES; table++)
		err = op_db_read_table(reader, db, table);
	if (!err && reader->format > 1)
		err = op_db_read_recent(reader, db) ?: op_db_check_sample_ids(reader);
	if (!err && reader->coarse && !op_coarse_finish(coarse))
		return op_error_no_memory();
	for (int table = TIMES; !err && reader->session->with_times && table < NR_TABLES; table++)
		err = op_db_read_table(reader, db, table);
	return err;
}

static struct op_error *read_file(sqlite3 *db, const char *path, struct op_session *session)
{
	struct op_db_reader reader = {
		.session = session,
		.path = op_strings_add(&session->strings, path),
		.next_sample = (u32)session->samples.count,
		.first = {
			[RUNS] = session->runs.count,
			[EVENTS] = session->events.count,
			[IMAGES] = session->images.count,
			[SYMBOLS] = session->symbols.count,
			[LOCATIONS] = session->locations.count,
			[FRAMES] = session->frames.count,
			[TASKS] = session->tasks.count,
			[OBJECTS] = session->objects.count,
		},
	};
	_cleanup_(op_coarse_deinit) struct op_coarse_reader coarse = {};
	struct op_error *err =
		reader.path ? read_tables(&reader, db, &coarse) : op_error_no_memory();

	free(reader.depths.items);
	free(reader.spans.items);
	return err;
}

/* A recorder holds a lock on the session's folder. */
static bool is_being_recorded(const struct op_db_source *source)
{
	_cleanup_close_ int dir = openat(source->dir, ".", O_RDONLY | O_CLOEXEC);

	return dir >= 0 && flock(dir, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

struct op_error *op_db_read(const char *path, struct op_session *session)
{
	_cleanup_(op_db_source_close) struct op_db_source source;
	size_t runs_before = session->runs.count;
	struct op_error *err =
		op_db_source_open(&source, path) ?: read_file(source.db, path, session);

	if (!err && session->runs.count > runs_before) {
		struct op_run *last = &session->runs.items[session->runs.count - 1];

		last->in_progress = !last->finished && is_being_recorded(&source);
	}
	return err;
}
