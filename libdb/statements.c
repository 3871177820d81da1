// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/statements.h"

static const char *const sql[NR_STATEMENTS] = {
	[PUT_RUN] = "REPLACE INTO run VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_EVENT] = "REPLACE INTO event VALUES(?,?,?,?,?,?,?,?,?,?,?)",
	[PUT_IMAGE] = "REPLACE INTO image VALUES(?,?,?,?,?,?,?)",
	[FIND_IMAGE] = "SELECT id FROM image WHERE identity = ?",
	[ADD_SEGMENT] = "REPLACE INTO segment VALUES(?,?,?,?)",
	[ADD_LOSS] = "INSERT INTO loss VALUES(?,?,?)"
		     " ON CONFLICT DO UPDATE SET samples = samples + excluded.samples",
	[ADD_NOTE] = "REPLACE INTO note VALUES(?)",
	[ADD_SAMPLE] = "INSERT INTO sample VALUES(?,?,?,?,?,?)"
		       " ON CONFLICT DO UPDATE SET count = count + excluded.count",
	[ADD_ARC] = "INSERT INTO arc VALUES(?,?,?,?,?,?)"
		    " ON CONFLICT DO UPDATE SET count = count + excluded.count",
	[PUT_RECENT] = "REPLACE INTO recent VALUES(?,?,?,?,?,?)",
	[ADD_FILE] = "REPLACE INTO file VALUES(?,?)",
	[FIND_SYMBOL] = "SELECT id FROM symbol WHERE image = ? AND address = ? AND size = ?"
			" AND name = ?",
	[ADD_SYMBOL] = "INSERT INTO symbol VALUES(NULL,?,?,?,?)",
	[FIND_LOCATION] = "SELECT id FROM location WHERE image = ? AND address = ? AND symbol IS ?",
	[ADD_LOCATION] = "INSERT INTO location VALUES(NULL,?,?,?)",
	[NAME_LOCATION] = "UPDATE location SET symbol = ? WHERE id = ?",
	[IMAGE_LOCATIONS] = "SELECT id, address FROM location WHERE image = ?",
	[FIND_FRAME] = "SELECT id FROM frame WHERE caller IS ? AND location = ?",
	[ADD_FRAME] = "INSERT INTO frame VALUES(NULL,?,?)",
	[FIND_TASK] = "SELECT id FROM task WHERE command = ? AND application IS ? AND tgid IS ?"
		      " AND tid IS ? AND is_target = ?",
	[ADD_TASK] = "INSERT INTO task VALUES(NULL,?,?,?,?,?)",
	[COMPACT] = "VACUUM INTO ?",
};

void op_sql_fail(struct op_db_writer *writer)
{
	if (!writer->error)
		writer->error = op_db_error(writer->db, writer->shown);
}

void op_sql_execute(struct op_db_writer *writer, const char *statements)
{
	if (!writer->error && sqlite3_exec(writer->db, statements, NULL, NULL, NULL) != SQLITE_OK)
		op_sql_fail(writer);
}

static bool prepare(struct op_db_writer *writer, const char *source, sqlite3_stmt **statement)
{
	if (!writer->error && !*statement &&
	    sqlite3_prepare_v2(writer->db, source, -1, statement, NULL))
		op_sql_fail(writer);
	return !writer->error;
}

static sqlite3_stmt *set_values(sqlite3_stmt *statement, const struct op_value *values, int count)
{
	for (int i = 0; i < count; i++) {
		if (values[i].type == VALUE_NUMBER)
			sqlite3_bind_int64(statement, i + 1, values[i].number);
		else if (values[i].type == VALUE_TEXT)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else if (values[i].type == VALUE_BLOB)
			sqlite3_bind_blob64(statement, i + 1, values[i].text, values[i].number,
					    SQLITE_STATIC);
		else
			sqlite3_bind_null(statement, i + 1);
	}
	return statement;
}

sqlite3_stmt *op_sql_bind(struct op_db_writer *writer, enum op_statement which,
			  const struct op_value *values, int count)
{
	sqlite3_stmt **statement = &writer->statements[which];

	return prepare(writer, sql[which], statement) ? set_values(*statement, values, count) :
							NULL;
}

static u32 step(struct op_db_writer *writer, sqlite3_stmt *statement)
{
	int result = statement ? sqlite3_step(statement) : SQLITE_DONE;
	u32 id = result == SQLITE_ROW ? (u32)sqlite3_column_int64(statement, 0) : 0;

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		op_sql_fail(writer);
	sqlite3_reset(statement);
	return id;
}

u32 op_sql_run(struct op_db_writer *writer, enum op_statement which, const struct op_value *values,
	       int count)
{
	return step(writer, op_sql_bind(writer, which, values, count));
}

u32 op_sql_insert(struct op_db_writer *writer, enum op_statement which,
		  const struct op_value *values, int count)
{
	op_sql_run(writer, which, values, count);
	return writer->error ? 0 : (u32)sqlite3_last_insert_rowid(writer->db);
}

static bool prepare_full_batch(struct op_db_writer *writer, struct op_batch *batch)
{
	const char *one = sql[batch->add_one], *row = strchr(one, '(');
	char source[OP_BATCH_ROWS * sizeof(",(NULL,?,?,?)") + 64], *end;

	if (!batch->add_all) {
		end = stpcpy(source, one);
		for (int i = 1; i < OP_BATCH_ROWS; i++)
			end = stpcpy(stpcpy(end, ","), row);
	}
	return prepare(writer, source, &batch->add_all);
}

static void write_batch(struct op_db_writer *writer, struct op_batch *batch)
{
	if (batch->rows == OP_BATCH_ROWS && prepare_full_batch(writer, batch)) {
		step(writer,
		     set_values(batch->add_all, batch->values, batch->rows * batch->columns));
		batch->rows = 0;
	}
	for (int i = 0; i < batch->rows; i++)
		op_sql_run(writer, batch->add_one, &batch->values[(size_t)i * batch->columns],
			   batch->columns);
	batch->rows = 0;
}

/* SQLite gives a row the ID after the highest, so after the first one they are known. */
u32 op_sql_add_to_batch(struct op_db_writer *writer, struct op_batch *batch,
			const struct op_value *values)
{
	if (!batch->last_id) {
		batch->last_id = op_sql_insert(writer, batch->add_one, values, batch->columns);
		return batch->last_id;
	}
	memcpy(&batch->values[(size_t)batch->rows * batch->columns], values,
	       batch->columns * sizeof(*values));
	if (++batch->rows == OP_BATCH_ROWS)
		write_batch(writer, batch);
	return ++batch->last_id;
}

void op_sql_write_batches(struct op_db_writer *writer)
{
	write_batch(writer, &writer->locations);
	write_batch(writer, &writer->frames);
}
