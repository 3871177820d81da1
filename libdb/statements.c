// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/statements.h"

#define TWICE(text) text "," text
#define FOUR(text) TWICE(TWICE(text))
_Static_assert(OP_FRAMES_AT_ONCE == 4 * 4 * 4, "ADD_FRAMES has that many rows");

static const char *const sources[NR_STATEMENTS] = {
	[PUT_RUN] = "REPLACE INTO run(id, " OP_DB_RUN_COLUMNS ", " OP_DB_PACE_COLUMNS
		    ", busy_ns, log_key, keep_ns, origin_ns)"
		    " VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_EVENT] =
		"REPLACE INTO event(id, " OP_DB_EVENT_COLUMNS ", unit, sees, is_weighted, weight)"
		" VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_IMAGE] = "REPLACE INTO image(id, " OP_DB_IMAGE_COLUMNS ", log_key, scheduler)"
		      " VALUES(?,?,?,?,?,?,?,?,?)",
	[PUT_SEGMENT] = "REPLACE INTO segment(image, offset, size, address) VALUES(?,?,?,?)",
	[PUT_LOSS] = "REPLACE INTO loss(run, cause, samples) VALUES(?,?,?)",
	[PUT_NOTE] = "REPLACE INTO note(text) VALUES(?)",
	[PUT_OBJECT] = "REPLACE INTO object(id, kind, name, instances) VALUES(?,?,?,?)",
	[PUT_FILE] = "REPLACE INTO file(build_id, bytes) VALUES(?,?)",
	[PUT_POSITION] = "REPLACE INTO log(rowid, session, segment, offset) VALUES(1,?,?,?)",
	[PUT_LOCATION_PAGE] = "REPLACE INTO packed_location VALUES(?,?,?,?,?,?,?,?,?,?)",
	[PUT_SAMPLE_PAGE] = "REPLACE INTO packed_sample VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	[ADD_SYMBOL] = "INSERT INTO symbol(image, address, size, name) VALUES(?,?,?,?)",
	[ADD_TASK] = "INSERT INTO task(" OP_DB_TASK_COLUMNS ", cgroup) VALUES(?,?,?,?,?,?)",
	[ADD_FRAME] = "INSERT INTO frame(caller, location) VALUES(?,?)",
	[ADD_FRAMES] = "INSERT INTO frame(caller, location) VALUES" FOUR(FOUR(FOUR("(?,?)"))),
	[ADD_DETAIL] = "INSERT INTO detail(" OP_DB_DETAIL_COLUMNS ", waits_in, wakes_in)"
		       " VALUES(?,?,?,?,?,?,?,?,?,?)",
	[ADD_TIMES] = "INSERT INTO timeline(cpu, tick_ns, times) VALUES(?,?,?)",
	[ADD_STALL] = "INSERT INTO stall(" OP_DB_STALL_COLUMNS ") VALUES(?,?,?,?,?,?,?)",
	[ADD_MARKER] = "INSERT INTO marker(" OP_DB_MARKER_COLUMNS ") VALUES(?,?,?,?,?,?,?,?,?)",
	[ADD_ARC] = "INSERT INTO arc(" OP_DB_SAMPLE_COLUMNS ") VALUES(?,?,?,?,?,?)"
		    " ON CONFLICT DO UPDATE SET count = count + excluded.count",
	[LAST_SYMBOL] = "SELECT max(id) FROM symbol",
	[LAST_TASK] = "SELECT max(id) FROM task",
	[LAST_FRAME] = "SELECT max(id) FROM frame",
	[LAST_SAMPLE] = "SELECT max(first) + size - 1 FROM packed_sample",
};

void op_sql_deinit(struct op_sql *sql)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(sql->statements[i]);
	sqlite3_close(sql->db);
}

void op_sql_fail(struct op_sql *sql, struct op_error *error)
{
	sql->error = op_error_first(sql->error, error);
}

void op_sql_execute(struct op_sql *sql, const char *statements)
{
	if (!sql->error && sqlite3_exec(sql->db, statements, NULL, NULL, NULL) != SQLITE_OK)
		sql->error = op_db_error(sql->db, sql->shown);
}

static void set_values(sqlite3_stmt *statement, const struct op_value *values, int count)
{
	for (int i = 0; i < count; i++) {
		if (values[i].type == OP_VALUE_NUMBER)
			sqlite3_bind_int64(statement, i + 1, values[i].number);
		else if (values[i].type == OP_VALUE_TEXT)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else if (values[i].type == OP_VALUE_BLOB)
			sqlite3_bind_blob64(statement, i + 1, values[i].text, values[i].number,
					    SQLITE_STATIC);
		else
			sqlite3_bind_null(statement, i + 1);
	}
}

u32 op_sql_run(struct op_sql *sql, enum op_statement which, const struct op_value *values,
	       int count)
{
	sqlite3_stmt **statement = &sql->statements[which];
	int result;
	u32 found;

	if (!sql->error && !*statement &&
	    sqlite3_prepare_v2(sql->db, sources[which], -1, statement, NULL) != SQLITE_OK)
		sql->error = op_db_error(sql->db, sql->shown);
	if (sql->error)
		return 0;
	set_values(*statement, values, count);
	result = sqlite3_step(*statement);
	found = result == SQLITE_ROW ? (u32)sqlite3_column_int64(*statement, 0) : 0;
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		sql->error = op_db_error(sql->db, sql->shown);
	sqlite3_reset(*statement);
	return found;
}

void op_sql_put_page(struct op_sql *sql, enum op_statement which, const struct op_packed_page *page,
		     int nr_columns)
{
	struct op_value values[2 + 2 * OP_NR_SAMPLE_COLUMNS] = { number(page->first),
								 number(page->size) };
	u8 digits[OP_NR_SAMPLE_COLUMNS][OP_MAX_PACKED_BYTES];
	int count = 2;

	if (!page->size)
		return;
	for (int i = 0; i < nr_columns; i++) {
		s64 least;
		size_t size = op_pack_column(page->columns[i], page->size, &least, digits[i]);

		values[count++] = number(least);
		values[count++] = blob(digits[i], size);
	}
	op_sql_run(sql, which, values, count);
}
