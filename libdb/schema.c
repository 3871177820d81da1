// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/schema.h"

/* The number of tables in format 1, which has the fewest. */
#define NR_TABLES 14

const char op_db_create_tables[] =
	"CREATE TABLE run(id INTEGER PRIMARY KEY, command TEXT, host TEXT, kernel TEXT,"
	" machine TEXT, cpu_model TEXT, sampler TEXT, cpus TEXT, cpu_khz INT, started INT,"
	" updated INT, frequency INT, depth INT, separate INT, only_pid INT, duration_ns INT,"
	" cpu_ns INT, taken INT, absorbed_nmis INT, finished INT, nmi_clock TEXT,"
	" fallback_reason TEXT, uneven_ticks INT, busy_ns INT, log_key INT, keep_ns INT,"
	" origin_ns INT);"
	"CREATE TABLE event(id INTEGER PRIMARY KEY, run INT, name TEXT, count INT, unit_mask INT,"
	" period INT, interrupts INT, throttled_ns INT, starved_ns INT, unsupported_cpus INT,"
	" is_hardware INT, unit TEXT, sees INT, is_weighted INT, weight TEXT);"
	"CREATE TABLE loss(run INT, cause TEXT, samples INT, PRIMARY KEY(run, cause))"
	" WITHOUT ROWID;"
	"CREATE TABLE note(text TEXT PRIMARY KEY) WITHOUT ROWID;"
	"CREATE TABLE marker(run INT, time_ns INT, kind TEXT, rule TEXT, ns INT, is_unfinished INT,"
	" cpu INT, tid INT, text TEXT);"
	"CREATE TABLE image(id INTEGER PRIMARY KEY, kind TEXT, path TEXT, identity TEXT,"
	" build_id TEXT, size INT, mtime_ns INT, log_key INT, scheduler TEXT);"
	"CREATE TABLE segment(image INT, offset INT, size INT, address INT,"
	" PRIMARY KEY(image, offset)) WITHOUT ROWID;"
	"CREATE TABLE symbol(id INTEGER PRIMARY KEY, image INT, address INT, size INT, name TEXT);"
	"CREATE TABLE packed_location(first INTEGER PRIMARY KEY, " OP_DB_PACKED_LOCATION_COLUMNS
	");"
	"CREATE TABLE frame(id INTEGER PRIMARY KEY, caller INT, location INT);"
	"CREATE TABLE task(id INTEGER PRIMARY KEY, command TEXT, application INT, tgid INT,"
	" tid INT, is_target INT, cgroup TEXT);"
	"CREATE TABLE object(id INTEGER PRIMARY KEY, kind TEXT, name TEXT, instances INT);"
	"CREATE TABLE packed_sample(first INTEGER PRIMARY KEY, " OP_DB_PACKED_SAMPLE_COLUMNS ");"
	"CREATE TABLE detail(sample INTEGER PRIMARY KEY, weight INT, longest INT, state INT,"
	" object INT, cause_task INT, cause_flags INT, cause_frame INT, waits_in INT,"
	" wakes_in INT);"
	"CREATE TABLE arc(frame INT, task INT, event INT, cpu INT, flags INT, count INT,"
	" PRIMARY KEY(frame, task, event, cpu, flags)) WITHOUT ROWID;"
	"CREATE TABLE timeline(id INTEGER PRIMARY KEY, cpu INT, tick_ns INT, times BLOB);"
	"CREATE TABLE stall(run INT, cpu INT, irqs_off INT, start_ns INT, ns INT,"
	" uncertainty_ns INT, lost_ns INT);"
	"CREATE TABLE IF NOT EXISTS file(build_id TEXT PRIMARY KEY, bytes BLOB);"
	"CREATE TABLE log(session INT, segment INT, offset INT);";

#define VIEW(name) "DROP VIEW IF EXISTS " #name ";"
#define TABLE(name) "DROP TABLE IF EXISTS " #name ";"

/* clang-format off */
const char op_db_drop_old_format[] =
	VIEW(stacks) VIEW(samples) VIEW(functions) VIEW(images) VIEW(callers) VIEW(runs) VIEW(waits)
	VIEW(thread_states) VIEW(lock_waiters) VIEW(lock_holders) VIEW(stalls)
	TABLE(run) TABLE(event) TABLE(loss) TABLE(note) TABLE(image) TABLE(segment) TABLE(symbol)
	TABLE(location) TABLE(packed_location) TABLE(frame) TABLE(task) TABLE(object) TABLE(sample)
	TABLE(packed_sample) TABLE(detail) TABLE(recent) TABLE(arc) TABLE(timeline) TABLE(stall);
/* clang-format on */

struct scan {
	op_db_row_taker *take;
	void *context;
};

static void take_row(sqlite3_context *call, int nr_columns _unused_, sqlite3_value **columns)
{
	const struct scan *scan = sqlite3_user_data(call);

	if (!scan->take(scan->context, columns))
		sqlite3_result_error_code(call, SQLITE_ABORT);
}

/* SQLite wants every aggregate to have a last step. */
static void end_rows(sqlite3_context *call _unused_)
{
}

bool op_db_scan(sqlite3 *db, const char *query, op_db_row_taker *take, void *context)
{
	struct scan scan = { take, context };

	return sqlite3_create_function(db, OP_DB_TAKE_ROW, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
				       &scan, NULL, take_row, end_rows) == SQLITE_OK &&
		sqlite3_exec(db, query, NULL, NULL, NULL) == SQLITE_OK;
}

bool op_db_unpack_page(struct op_packed_page *page, sqlite3_value **values, int nr_columns)
{
	s64 first = sqlite3_value_int64(*values++), size = sqlite3_value_int64(*values++);
	bool is_whole =
		first > 0 && size > 0 && size <= OP_PACKED_ROWS && first <= UINT32_MAX - size;

	for (int i = 0; is_whole && i < nr_columns; i++, values += 2) {
		const u8 *digits = sqlite3_value_blob(values[1]);

		is_whole = op_unpack_column(page->columns[i], (u32)size,
					    sqlite3_value_int64(values[0]), digits,
					    sqlite3_value_bytes(values[1]));
	}
	page->first = (u32)first;
	page->size = is_whole ? (u32)size : 0;
	return is_whole;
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

struct op_error *op_db_check_format(sqlite3 *db, const char *shown, int *ret)
{
	_cleanup_statement_ sqlite3_stmt *statement = NULL;
	int application, version, tables;

	if (!query_number(db, "PRAGMA application_id", &statement, &application) ||
	    !query_number(db, "PRAGMA user_version", &statement, &version) ||
	    !query_number(db, "SELECT count(*) FROM sqlite_schema WHERE type = 'table'", &statement,
			  &tables))
		return op_db_error(db, shown);
	*ret = version;
	if (!application && !version && !tables)
		return NULL;
	if (application != OP_DB_APPLICATION_ID)
		return op_db_unmarked(shown);
	if (version > OP_DB_VERSION)
		return op_error_hint(
			op_error_new("%s has format %d, which is newer than this version's %d",
				     shown, version, OP_DB_VERSION),
			"it has been left as it is; use a newer oprofile-ng, or move it away");
	if (version < 1 || tables < NR_TABLES)
		return op_db_damaged(shown, "tables are missing");
	return NULL;
}
