/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What reader.c and reader_rows.c share. Only they include this. */
#ifndef OP_LIBDB_READER_STATE_H
#define OP_LIBDB_READER_STATE_H

#include "libdb/recent.h"

/* In the order of reading. A row refers only to rows that come before it. */
enum op_db_table {
	RUNS,
	EVENTS,
	LOSSES,
	NOTES,
	IMAGES,
	SEGMENTS,
	SYMBOLS,
	LOCATIONS,
	FRAMES,
	TASKS,
	OBJECTS,
	SAMPLES,
	DETAILS,
	ARCS,
	TIMES,
	STALLS,
	NR_TABLES
};

struct op_sample_id {
	u64 id;
};

struct op_db_reader {
	struct op_session *session;
	const char *path;
	int format;
	enum op_db_table table; /* the one that is being read */
	sqlite3_value **column; /* the next one of its current row */
	size_t first[NR_TABLES]; /* the index of this file's first row */
	size_t rows[NR_TABLES]; /* read so far */
	s64 total; /* the sum of all counts so far */
	s64 total_weight;
	OP_ARRAY(u8) depths; /* the stack depth of each of this file's frames */
	OP_ARRAY(struct op_sample_id) sample_ids; /* this file's IDs, which rise but have gaps */
	const char *damage;
	bool no_memory;
};

/* Adds the rows of @table to the session, and checks every reference. */
struct op_error *op_db_read_table(struct op_db_reader *reader, sqlite3 *db, enum op_db_table table);
/* Does the same for the recent rows. Call it after all tables before TIMES have been read. */
struct op_error *op_db_read_recent(struct op_db_reader *reader, sqlite3 *db);

#endif
