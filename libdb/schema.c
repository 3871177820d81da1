// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/schema.h"

#define BUSY_TIMEOUT_MS 10000
#define VFS_NAME "oprofile"
#define NR_TABLES 14

const char op_db_tables[] =
	"CREATE TABLE run(id INTEGER PRIMARY KEY, command TEXT, host TEXT, kernel TEXT,"
	" machine TEXT, cpu_model TEXT, sampler TEXT, cpus TEXT, cpu_khz INT, started INT,"
	" updated INT, frequency INT, depth INT, separate INT, only_pid INT, duration_ns INT,"
	" cpu_ns INT, taken INT, absorbed_nmis INT, finished INT);"
	"CREATE TABLE event(id INTEGER PRIMARY KEY, run INT, name TEXT, count INT, unit_mask INT,"
	" period INT, interrupts INT, throttled_ns INT, starved_ns INT, unsupported_cpus INT,"
	" is_hardware INT);"
	"CREATE TABLE loss(run INT, cause TEXT, samples INT, PRIMARY KEY(run, cause))"
	" WITHOUT ROWID;"
	"CREATE TABLE note(text TEXT PRIMARY KEY) WITHOUT ROWID;"
	"CREATE TABLE image(id INTEGER PRIMARY KEY, kind TEXT, path TEXT, identity TEXT,"
	" build_id TEXT, size INT, mtime_ns INT);"
	"CREATE TABLE segment(image INT, offset INT, size INT, address INT,"
	" PRIMARY KEY(image, offset)) WITHOUT ROWID;"
	"CREATE TABLE symbol(id INTEGER PRIMARY KEY, image INT, address INT, size INT, name TEXT);"
	"CREATE TABLE location(id INTEGER PRIMARY KEY, image INT, address INT, symbol INT);"
	"CREATE TABLE frame(id INTEGER PRIMARY KEY, caller INT, location INT);"
	"CREATE TABLE task(id INTEGER PRIMARY KEY, command TEXT, application INT, tgid INT,"
	" tid INT, is_target INT);"
	"CREATE TABLE sample(frame INT, task INT, event INT, cpu INT, flags INT, count INT,"
	" PRIMARY KEY(frame, task, event, cpu, flags)) WITHOUT ROWID;"
	"CREATE TABLE recent(id INTEGER PRIMARY KEY, task INT, event INT, cpu INT, flags INT,"
	" counts TEXT);"
	"CREATE TABLE arc(frame INT, task INT, event INT, cpu INT, flags INT, count INT,"
	" PRIMARY KEY(frame, task, event, cpu, flags)) WITHOUT ROWID;"
	"CREATE TABLE file(build_id TEXT PRIMARY KEY, bytes BLOB);";

const char op_db_views[] =
	"CREATE VIEW stacks AS SELECT f.id AS stack, f.caller, i.path AS image,"
	" coalesce(y.name, '[unknown]') AS function, l.address FROM frame f"
	" JOIN location l ON l.id = f.location JOIN image i ON i.id = l.image"
	" LEFT JOIN symbol y ON y.id = l.symbol;"
	"CREATE VIEW samples AS SELECT s.count AS samples, e.name AS event, k.function, k.image,"
	" k.address, CASE s.flags & 3 WHEN 0 THEN 'task' WHEN 1 THEN 'softirq' WHEN 2 THEN"
	" 'hardirq' ELSE 'idle' END AS context, s.flags >> 2 & 1 AS irqs_off, t.command,"
	" t.tgid AS pid, t.tid, nullif(s.cpu, -1) AS cpu, e.run, k.stack"
	" FROM (SELECT * FROM sample UNION ALL " OP_DB_RECENT_SAMPLES ") s"
	" JOIN stacks k ON k.stack = s.frame JOIN task t ON t.id = s.task"
	" JOIN event e ON e.id = s.event;"
	"CREATE VIEW functions AS SELECT sum(samples) AS samples, round(100.0 * sum(samples) /"
	" sum(sum(samples)) OVER (PARTITION BY event), 2) AS percent, function, image, event"
	" FROM samples GROUP BY event, image, function ORDER BY 1 DESC;"
	"CREATE VIEW images AS SELECT sum(samples) AS samples, round(100.0 * sum(samples) /"
	" sum(sum(samples)) OVER (PARTITION BY event), 2) AS percent, image, event"
	" FROM samples GROUP BY event, image ORDER BY 1 DESC;"
	"CREATE VIEW callers AS SELECT sum(s.samples) AS samples, s.function, s.image,"
	" c.function AS caller, c.image AS caller_image, s.event FROM samples s"
	" JOIN frame f ON f.id = s.stack JOIN stacks c ON c.stack = f.caller"
	" GROUP BY 2, 3, 4, 5, 6 ORDER BY 1 DESC;"
	"CREATE VIEW runs AS SELECT id AS run, datetime(started, 'unixepoch') AS started, command,"
	" host, kernel, sampler, duration_ns / 1e9 AS seconds, taken,"
	" (SELECT coalesce(sum(samples), 0) FROM loss WHERE loss.run = run.id) AS lost FROM run;";

const char op_db_create_indexes[] =
	"CREATE INDEX IF NOT EXISTS image_key ON image(identity);"
	"CREATE INDEX IF NOT EXISTS symbol_key ON symbol(image, address);"
	"CREATE INDEX IF NOT EXISTS task_key ON task(tid, command);";

const char op_db_create_stack_indexes[] =
	"CREATE INDEX IF NOT EXISTS location_key ON location(image, address);"
	"CREATE INDEX IF NOT EXISTS frame_key ON frame(caller, location);";

const char op_db_drop_indexes[] =
	"DROP INDEX image_key; DROP INDEX symbol_key;"
	"DROP INDEX IF EXISTS location_key; DROP INDEX IF EXISTS frame_key;"
	"DROP INDEX task_key;";

static int keep_path(sqlite3_vfs *vfs _unused_, const char *path, int size, char *ret)
{
	return snprintf(ret, size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

static void register_vfs(void)
{
	static sqlite3_vfs vfs;

	if (vfs.zName)
		return;
	/* Its count of memory takes a lock at each allocation. This fails harmlessly if it is late.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
	vfs = *sqlite3_vfs_find(NULL);
	vfs.zName = VFS_NAME;
	vfs.xFullPathname = keep_path;
	sqlite3_vfs_register(&vfs, false);
}

struct op_error *op_db_damaged(const char *shown, const char *detail)
{
	return op_error_hint(
		op_error_new("%s is damaged, or is no session: %s", shown, detail),
		"it has been left as it is; move it away to record a new session there");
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
	case SQLITE_FULL:
		return op_error_hint(op_error_os(ENOSPC, "cannot write %s", shown),
				     "free some space, or choose another disk with --session-dir");
	case SQLITE_CANTOPEN:
	case SQLITE_IOERR:
		if (sqlite3_system_errno(db))
			return op_error_os(sqlite3_system_errno(db), "cannot use %s", shown);
		break;
	}
	return op_error_new("cannot use %s: %s", shown, sqlite3_errmsg(db));
}

struct op_error *op_db_connect(const char *path, const char *shown, int flags, sqlite3 **ret)
{
	struct op_error *err;
	sqlite3 *db;

	register_vfs();
	if (sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, VFS_NAME) != SQLITE_OK) {
		err = op_db_error(db, shown);
		sqlite3_close(db);
		return err;
	}
	/* The file may be anyone's work, so nothing in it gets to run. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, true, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
	sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
	*ret = db;
	return NULL;
}

static bool query_number(sqlite3 *db, const char *sql, sqlite3_stmt **statement, int *ret)
{
	sqlite3_finalize(*statement);
	if (sqlite3_prepare_v2(db, sql, -1, statement, NULL) != SQLITE_OK ||
	    sqlite3_step(*statement) != SQLITE_ROW)
		return false;
	*ret = sqlite3_column_int(*statement, 0);
	return true;
}

struct op_error *op_db_check_format(sqlite3 *db, const char *shown, bool *is_empty)
{
	_cleanup_statement_ sqlite3_stmt *statement = NULL;
	int application, version, tables;

	if (!query_number(db, "PRAGMA application_id", &statement, &application) ||
	    !query_number(db, "PRAGMA user_version", &statement, &version) ||
	    !query_number(db, "SELECT count(*) FROM sqlite_schema WHERE type = 'table'", &statement,
			  &tables))
		return op_db_error(db, shown);
	if (is_empty) {
		*is_empty = !application && !version && !tables;
		if (*is_empty)
			return NULL;
	}
	if (application != OP_DB_APPLICATION_ID)
		return op_db_damaged(shown, "it lacks the mark of a session file");
	if (version > OP_DB_VERSION)
		return op_error_hint(
			op_error_new("%s has format %d, which is newer than this version's %d",
				     shown, version, OP_DB_VERSION),
			"it has been left as it is; use a newer oprofile-ng, or move it away");
	if (version < 1 || tables < NR_TABLES)
		return op_db_damaged(shown, "tables are missing");
	return NULL;
}
