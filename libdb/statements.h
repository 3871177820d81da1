/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The writer's SQL, and how it is run. Only the writer's own files include this. */
#ifndef OP_LIBDB_STATEMENTS_H
#define OP_LIBDB_STATEMENTS_H

#include "libdb/schema.h"
#include "libdb/writer.h"

#define OP_BATCH_ROWS 64
#define OP_BATCH_COLUMNS 3

enum op_statement {
	PUT_RUN,
	PUT_EVENT,
	PUT_IMAGE,
	FIND_IMAGE,
	ADD_SEGMENT,
	ADD_LOSS,
	ADD_NOTE,
	ADD_SAMPLE,
	ADD_ARC,
	PUT_RECENT,
	ADD_FILE,
	FIND_SYMBOL,
	ADD_SYMBOL,
	FIND_LOCATION,
	ADD_LOCATION,
	NAME_LOCATION,
	IMAGE_LOCATIONS,
	FIND_FRAME,
	ADD_FRAME,
	FIND_TASK,
	ADD_TASK,
	COMPACT,
	NR_STATEMENTS
};

struct op_value {
	enum {
		VALUE_NULL,
		VALUE_NUMBER,
		VALUE_TEXT,
		VALUE_BLOB
	} type;
	s64 number;
	const char *text;
};

/* Rows that wait to go into one table with one statement, at a third of the cost. */
struct op_batch {
	enum op_statement add_one;
	int columns;
	int rows;
	u32 last_id;
	sqlite3_stmt *add_all;
	struct op_value values[OP_BATCH_ROWS * OP_BATCH_COLUMNS];
};

struct op_db_writer {
	sqlite3 *db;
	sqlite3_stmt *statements[NR_STATEMENTS];
	struct op_batch locations;
	struct op_batch frames;
	struct op_error *error;
	struct op_owner owner;
	bool is_first;
	bool stacks_indexed;
	int dir;
	char *shown_dir;
	char *shown;
};

static inline struct op_value number(s64 value)
{
	return (struct op_value){ .type = VALUE_NUMBER, .number = value };
}

static inline struct op_value text(const char *value)
{
	return (struct op_value){ .type = VALUE_TEXT, .text = value ?: "" };
}

static inline struct op_value unless(u32 value, u32 absent)
{
	return value == absent ? (struct op_value){ .type = VALUE_NULL } : number(value);
}

#define VALUES(array) array, ARRAY_SIZE(array)

void op_sql_fail(struct op_db_writer *writer);
void op_sql_execute(struct op_db_writer *writer, const char *statements);
/* NULL after a failure. */
sqlite3_stmt *op_sql_bind(struct op_db_writer *writer, enum op_statement which,
			  const struct op_value *values, int count);
/* Returns the ID that the statement selects, or 0. */
u32 op_sql_run(struct op_db_writer *writer, enum op_statement which, const struct op_value *values,
	       int count);
/* Returns the new row's ID, or 0. */
u32 op_sql_insert(struct op_db_writer *writer, enum op_statement which,
		  const struct op_value *values, int count);
/* Returns the ID that the row will have. The values are numbers or null. */
u32 op_sql_add_to_batch(struct op_db_writer *writer, struct op_batch *batch,
			const struct op_value *values);
/* Must come before anything reads or commits the tables that have batches. */
void op_sql_write_batches(struct op_db_writer *writer);

#endif
