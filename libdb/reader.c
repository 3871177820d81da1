// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>

#include "libdb/reader.h"
#include "libdb/reader_state.h"

static struct op_error *read_tables(struct op_db_reader *reader, sqlite3 *db)
{
	struct op_error *err;

	if (sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
		return op_db_error(db, reader->path);
	err = op_db_check_format(db, reader->path, &reader->format);
	if (!err && !reader->format)
		return op_db_unmarked(reader->path);
	for (int table = 0; !err && table < TIMES; table++)
		err = op_db_read_table(reader, db, table);
	if (!err && reader->format > 1)
		err = op_db_read_recent(reader, db);
	for (int table = TIMES; !err && reader->session->with_times && table < NR_TABLES; table++)
		err = op_db_read_table(reader, db, table);
	return err;
}

static struct op_error *read_file(sqlite3 *db, const char *path, struct op_session *session)
{
	struct op_db_reader reader = {
		.session = session,
		.path = op_strings_add(&session->strings, path),
		.first = {
			[RUNS] = session->runs.count,
			[EVENTS] = session->events.count,
			[IMAGES] = session->images.count,
			[SYMBOLS] = session->symbols.count,
			[LOCATIONS] = session->locations.count,
			[FRAMES] = session->frames.count,
			[TASKS] = session->tasks.count,
			[OBJECTS] = session->objects.count,
			[SAMPLES] = session->samples.count,
		},
	};
	struct op_error *err = reader.path ? read_tables(&reader, db) : op_error_no_memory();

	free(reader.depths.items);
	free(reader.sample_ids.items);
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
