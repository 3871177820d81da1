// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>

#include "libdb/builder.h"
#include "libdb/reader.h"
#include "libdb/tables.h"

static struct op_error *read_with_log(sqlite3 *db, const char *path, const struct op_log *log,
				      struct op_session *session)
{
	struct op_session_mark first = op_session_end(session);
	struct op_log_position position = {};
	struct op_builder builder;
	struct op_error *err;
	bool has_more;
	int format;

	if (sqlite3_exec(db, "BEGIN", NULL, NULL, NULL) != SQLITE_OK)
		return op_db_error(db, path);
	err = op_db_check_format(db, path, &format);
	if (err || !format)
		return err ?: op_db_unmarked(path);
	has_more = format == OP_DB_VERSION && log->files.count && !session->without_log;
	err = has_more ? op_db_read_position(db, path, &position) : NULL;
	has_more = has_more && op_log_is_beyond(log, &position);
	err = err ?:
		    op_db_read_tables(db, path, format, has_more ? OP_DB_ALL : OP_DB_COARSE, session);
	if (err || !has_more)
		return err;
	/* Without WAL, we would keep the recorder from storing for as long as we build. */
	sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
	op_builder_init(&builder, session, &first, path);
	err = op_builder_add_log(&builder, log, &position, NULL, NULL);
	op_builder_deinit(&builder);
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
	struct op_error *err = op_db_source_open(&source, path);
	/* This is asked first, as the recorder may end while we read its unfinished run. */
	bool is_live = !err && is_being_recorded(&source);

	err = err ?: read_with_log(source.db, path, &source.log, session);
	if (!err && session->runs.count > runs_before) {
		struct op_run *last = &session->runs.items[session->runs.count - 1];

		last->in_progress = !last->finished && is_live;
	}
	return err;
}
