/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the reader's files share. Only they include this. */
#ifndef OP_LIBDB_READER_STATE_H
#define OP_LIBDB_READER_STATE_H

#include "libdb/coarse.h"
#include "libdb/frame_tree.h"
#include "libdb/schema.h"

/* Weights may be nanoseconds, of thousands of threads over weeks. */
#define MAX_TOTAL_WEIGHT INT64_MAX

/* In the order of reading. A row refers only to rows that come before it. */
enum op_db_table {
	RUNS,
	EVENTS,
	LOSSES,
	NOTES,
	IMAGES,
	SEGMENTS,
	SYMBOLS,
	LOCATION_PAGES,
	LOCATIONS,
	TASKS,
	OBJECTS,
	FRAMES,
	SAMPLE_PAGES,
	SAMPLES,
	DETAILS,
	ARCS,
	MARKERS,
	TIMES,
	STALLS,
	NR_TABLES
};

/* Samples with consecutive IDs, which have consecutive indexes too. */
struct op_sample_span {
	u64 id; /* of the first */
	u32 index;
	u32 count;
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
	OP_ARRAY(u16) depths; /* the stack depth of each of this file's frames */
	OP_ARRAY(struct op_sample_span) spans; /* of this file's samples */
	bool spans_are_sorted;
	u32 next_sample; /* the index that it will get, unless the reading is coarse */
	struct op_coarse_reader *coarse; /* or NULL, if the rows are wanted as they are */
	const char *damage;
	bool no_memory;
};

/* Adds the rows of @table to the session, and checks every reference. */
struct op_error *op_db_read_table(struct op_db_reader *reader, sqlite3 *db, enum op_db_table table);
/* Does the same for the recent rows of formats 2 and 3. Call it after all tables before TIMES have
 * been read. */
struct op_error *op_db_read_recent(struct op_db_reader *reader, sqlite3 *db);
/* Fails if two samples have one ID. Call it after that. */
struct op_error *op_db_check_sample_ids(struct op_db_reader *reader);
/* Returns the error that the reader has noted, or NULL. */
struct op_error *op_db_trouble_of(const struct op_db_reader *reader);

/* Each of these takes the current row of its table, and returns false without memory. */
bool op_db_read_location_page(struct op_db_reader *reader);
bool op_db_read_location(struct op_db_reader *reader);
bool op_db_read_frame(struct op_db_reader *reader);
bool op_db_read_sample_page(struct op_db_reader *reader);
bool op_db_read_sample(struct op_db_reader *reader);
bool op_db_read_detail(struct op_db_reader *reader);
bool op_db_read_arc(struct op_db_reader *reader);
bool op_db_read_times(struct op_db_reader *reader);

/* The rest check values, and note any damage. Those without a value take the next column. */
static inline s64 number(struct op_db_reader *reader)
{
	return sqlite3_value_int64(*reader->column++);
}

static inline s64 not_negative(struct op_db_reader *reader, s64 value)
{
	if (value >= 0)
		return value;
	reader->damage = "a number is negative";
	return 0;
}

static inline s64 amount(struct op_db_reader *reader)
{
	return not_negative(reader, number(reader));
}

static inline s64 add_to_total(struct op_db_reader *reader, s64 *total, s64 value, s64 limit)
{
	if (value > limit - *total)
		reader->damage = "a count is too large";
	else
		*total += value;
	return value;
}

static inline s64 count(struct op_db_reader *reader)
{
	return add_to_total(reader, &reader->total, amount(reader), OP_MAX_TOTAL);
}

static inline bool skip_null(struct op_db_reader *reader)
{
	bool is_null = sqlite3_value_type(*reader->column) == SQLITE_NULL;

	reader->column += is_null;
	return is_null;
}

/* Only rows that have been read can be referred to, so no stack can loop. */
static inline u32 index_of(struct op_db_reader *reader, enum op_db_table table, u64 id)
{
	if (id < 1 || id > reader->rows[table])
		reader->damage = "a row refers to one that is not there";
	return (u32)(reader->first[table] + id - 1);
}

static inline u32 optional_index_of(struct op_db_reader *reader, enum op_db_table table, u64 id)
{
	return id ? index_of(reader, table, id) : OP_NONE;
}

static inline u32 reference(struct op_db_reader *reader, enum op_db_table table)
{
	return index_of(reader, table, number(reader));
}

static inline u32 optional_reference(struct op_db_reader *reader, enum op_db_table table)
{
	return skip_null(reader) ? OP_NONE : reference(reader, table);
}

#endif
