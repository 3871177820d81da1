/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The writer's SQL, and how it is run. Only the files that store a session include this. */
#ifndef OP_LIBDB_STATEMENTS_H
#define OP_LIBDB_STATEMENTS_H

#include "libdb/fields.h"
#include "libdb/packed.h"
#include "libdb/schema.h"
#include "libdb/session.h"

/* So many frames go into the table with one statement, at a third of the cost. */
#define OP_FRAMES_AT_ONCE 64

enum op_statement {
	PUT_RUN,
	PUT_EVENT,
	PUT_IMAGE,
	PUT_SEGMENT,
	PUT_LOSS,
	PUT_NOTE,
	PUT_OBJECT,
	PUT_FILE,
	PUT_POSITION,
	PUT_LOCATION_PAGE,
	PUT_SAMPLE_PAGE,
	ADD_SYMBOL,
	ADD_TASK,
	ADD_FRAME,
	ADD_FRAMES,
	ADD_DETAIL,
	ADD_TIMES,
	ADD_STALL,
	ADD_MARKER,
	ADD_ARC,
	LAST_SYMBOL,
	LAST_TASK,
	LAST_FRAME,
	LAST_SAMPLE,
	NR_STATEMENTS
};

/* As with stdio, its first failure sticks, and the functions below then run nothing. */
struct op_sql {
	sqlite3 *db;
	const char *shown;
	struct op_error *error;
	sqlite3_stmt *statements[NR_STATEMENTS];
};

static inline struct op_value number(s64 value)
{
	return (struct op_value){ .type = OP_VALUE_NUMBER, .number = value };
}

static inline struct op_value text(const char *value)
{
	return (struct op_value){ .type = OP_VALUE_TEXT, .text = value ?: "" };
}

static inline struct op_value blob(const void *bytes, size_t size)
{
	return (struct op_value){ OP_VALUE_BLOB, (s64)size, bytes };
}

static inline struct op_value unless(u32 value, u32 absent)
{
	return value == absent ? (struct op_value){ .type = OP_VALUE_NULL } : number(value);
}

static inline s64 cpu_or_none(u32 cpu)
{
	return cpu == OP_NONE ? -1 : (s64)cpu;
}

#define VALUES(array) array, ARRAY_SIZE(array)

/* Closes the connection, which discards what has not been committed. */
void op_sql_deinit(struct op_sql *sql);
/* Keeps @error, which may be NULL, unless there is an earlier one. */
void op_sql_fail(struct op_sql *sql, struct op_error *error);
void op_sql_execute(struct op_sql *sql, const char *statements);
/* Returns the number that the statement selects, or 0. */
u32 op_sql_run(struct op_sql *sql, enum op_statement which, const struct op_value *values,
	       int count);
/* Writes @page, unless it is empty. */
void op_sql_put_page(struct op_sql *sql, enum op_statement which, const struct op_packed_page *page,
		     int nr_columns);

#endif
