// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/old_locks.h"
#include "libdb/reader_state.h"
#include "libdb/tables.h"

/* Details, calls, times and recent rows refer to rows that a coarse reader would have merged. */
static bool may_be_coarse(const struct op_db_reader *reader, sqlite3 *db)
{
#define DETAILS_OR_ARCS "SELECT 1 FROM detail UNION ALL SELECT 1 FROM arc"
	const char *query = reader->format < 4 ? DETAILS_OR_ARCS " UNION ALL SELECT 1 FROM recent" :
						 DETAILS_OR_ARCS;
	_cleanup_statement_ sqlite3_stmt *rows = NULL;

	return reader->session->is_coarse && !reader->session->with_times && reader->format > 1 &&
		sqlite3_prepare_v2(db, query, -1, &rows, NULL) == SQLITE_OK &&
		sqlite3_step(rows) == SQLITE_DONE;
}

static u32 move_flag(u32 flags, u32 from, u32 to)
{
	return flags & from ? (flags & ~from) | to : flags;
}

/* In formats 2 and 3, the flags of waits and holders borrow two bits of the stream's. */
static void separate_flags(struct op_session *session, size_t first_sample)
{
	for (size_t i = first_sample; i < session->samples.count; i++) {
		struct op_sample_row *row = &session->samples.items[i];
		const struct op_event_row *event = &session->events.items[row->event];
		u32 *holder;

		if (op_event_is_of_waits(event))
			row->flags = move_flag(row->flags, OP_SAMPLE_PACER,
					       op_event_is_of_locks(event) ? OP_LOCK_WAIT_SAMPLED :
									     OP_WAIT_UNFINISHED);
		if (!op_event_is_of_locks(event) || row->detail == OP_NONE)
			continue;
		holder = &session->details.items[row->detail].cause_flags;
		*holder = move_flag(*holder, OP_SAMPLE_PACER, OP_HOLDER_SAMPLED);
		*holder = move_flag(*holder, OP_SAMPLE_IRQS_OFF, OP_HOLDER_INFERRED);
	}
}

static struct op_error *read_tables(struct op_db_reader *reader, sqlite3 *db,
				    enum op_db_extent extent, struct op_coarse_reader *coarse)
{
	size_t first_sample = reader->session->samples.count;
	struct op_error *err = op_db_read_table(reader, db, RUNS);

	if (!err && extent == OP_DB_COARSE && may_be_coarse(reader, db)) {
		op_coarse_init(coarse, reader->session);
		reader->coarse = coarse;
	}
	for (int table = RUNS + 1; !err && table < (extent == OP_DB_NAMES ? FRAMES : TIMES);
	     table++)
		err = op_db_read_table(reader, db, table);
	if (err || extent == OP_DB_NAMES)
		return err;
	if (reader->format == 2 || reader->format == 3)
		err = op_db_read_recent(reader, db);
	if (!err && reader->format < 4)
		separate_flags(reader->session, first_sample);
	err = err ?: op_db_check_sample_ids(reader);
	if (!err && reader->coarse && !op_coarse_finish(coarse))
		return op_error_no_memory();
	for (int table = TIMES; !err && reader->session->with_times && table < NR_TABLES; table++)
		err = op_db_read_table(reader, db, table);
	if (!err && reader->format < 4 && !op_old_locks_divide(reader->session, first_sample))
		return op_error_no_memory();
	return err;
}

struct op_error *op_db_read_tables(sqlite3 *db, const char *shown, int format,
				   enum op_db_extent extent, struct op_session *session)
{
	struct op_db_reader reader = {
		.session = session,
		.path = op_strings_add(&session->strings, shown),
		.format = format,
		.next_sample = (u32)session->samples.count,
		.first = {
			[RUNS] = session->runs.count,
			[EVENTS] = session->events.count,
			[IMAGES] = session->images.count,
			[SYMBOLS] = session->symbols.count,
			[LOCATIONS] = session->locations.count,
			[FRAMES] = session->frames.count,
			[TASKS] = session->tasks.count,
			[OBJECTS] = session->objects.count,
		},
	};
	_cleanup_(op_coarse_deinit) struct op_coarse_reader coarse = {};
	struct op_error *err =
		reader.path ? read_tables(&reader, db, extent, &coarse) : op_error_no_memory();

	free(reader.depths.items);
	free(reader.spans.items);
	return err;
}

struct op_error *op_db_read_position(sqlite3 *db, const char *shown, struct op_log_position *ret)
{
	_cleanup_statement_ sqlite3_stmt *row = NULL;
	int result =
		sqlite3_prepare_v2(db, "SELECT session, segment, offset FROM log", -1, &row, NULL);

	result = result ?: sqlite3_step(row);
	if (result != SQLITE_ROW)
		return result == SQLITE_DONE ? op_db_damaged(shown, "rows are missing") :
					       op_db_error(db, shown);
	*ret = (struct op_log_position){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
					 sqlite3_column_int64(row, 2) };
	return ret->segment < INT64_MAX / 2 ? NULL : op_db_damaged(shown, "a number is too large");
}
