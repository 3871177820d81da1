/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session file's format, for the reader and the writer. */
#ifndef OP_LIBDB_SCHEMA_H
#define OP_LIBDB_SCHEMA_H

#include "libdb/connection.h"
#include "libdb/errors.h"
#include "libdb/packed.h"

#define OP_DB_APPLICATION_ID 0x6f70726f
#define OP_DB_VERSION 4

/* Columns that the writer and the reader both name, in this order. Format 1 has them too. */
#define OP_DB_RUN_COLUMNS                                                                      \
	"command, host, kernel, machine, cpu_model, sampler, cpus, cpu_khz, started, updated," \
	" frequency, depth, separate, only_pid, duration_ns, cpu_ns, taken, absorbed_nmis, finished"
#define OP_DB_EVENT_COLUMNS                                                          \
	"run, name, count, unit_mask, period, interrupts, throttled_ns, starved_ns," \
	" unsupported_cpus, is_hardware"
#define OP_DB_IMAGE_COLUMNS "kind, path, identity, build_id, size, mtime_ns"
#define OP_DB_TASK_COLUMNS "command, application, tgid, tid, is_target"
#define OP_DB_SAMPLE_COLUMNS "frame, task, event, cpu, flags, count"
/* Format 1 lacks these. */
#define OP_DB_PACE_COLUMNS "nmi_clock, fallback_reason, uneven_ticks"
#define OP_DB_STALL_COLUMNS "run, cpu, irqs_off, start_ns, ns, uncertainty_ns, lost_ns"
#define OP_DB_DETAIL_COLUMNS \
	"sample, weight, longest, state, object, cause_task, cause_flags, cause_frame"
/* Formats 1 to 3 lack these. */
#define OP_DB_MARKER_COLUMNS "run, time_ns, kind, rule, ns, is_unfinished, cpu, tid, text"
/* Those of packed pages after "first", in the order of packed.h. Formats 1 and 2 lack these. */
#define OP_DB_PACKED(column) ", " column ", " column "_digits"
#define OP_DB_PACKED_SAMPLE_COLUMNS                                             \
	"size" OP_DB_PACKED("frame") OP_DB_PACKED("task") OP_DB_PACKED("event") \
		OP_DB_PACKED("cpu") OP_DB_PACKED("flags") OP_DB_PACKED("count")
#define OP_DB_PACKED_LOCATION_COLUMNS \
	"size" OP_DB_PACKED("image") OP_DB_PACKED("high") OP_DB_PACKED("low") OP_DB_PACKED("symbol")

/*
 * A query that hands each row of @table to the taker of op_db_scan(), which costs much less
 * than stepping through a result. With no index in use, the rows come in the order of their IDs.
 */
#define OP_DB_TAKE_ROW "take_row"
#define OP_DB_ROWS(table, columns) \
	"SELECT " OP_DB_TAKE_ROW "(" columns ") FROM " table " NOT INDEXED"
#define OP_DB_FRAME_ROWS OP_DB_ROWS("frame", "id, caller, location")
#define OP_DB_SAMPLE_PAGES OP_DB_ROWS("packed_sample", "first, " OP_DB_PACKED_SAMPLE_COLUMNS)

/* The views are for users of SQL; our own code reads only the tables. */
extern const char op_db_create_tables[], op_db_create_views[];
/* Drops all that formats 1 to 3 have, except the copies of files. */
extern const char op_db_drop_old_format[];

/* Returns false to end the scan. */
typedef bool op_db_row_taker(void *context, sqlite3_value **columns);
/* Runs a query that OP_DB_ROWS() made. Returns false if it failed or was ended. */
bool op_db_scan(sqlite3 *db, const char *query, op_db_row_taker *take, void *context);

#define OP_DB_BAD_PAGE "a packed page makes no sense"
/* Takes all the columns of a page's row. If they make no sense, it is left empty. */
bool op_db_unpack_page(struct op_packed_page *page, sqlite3_value **values, int nr_columns);

/*
 * Sets *@ret to the session's format, or to 0 for an empty database. Fails for any other database,
 * and for a format that is too new.
 */
struct op_error *op_db_check_format(sqlite3 *db, const char *shown, int *ret);

static inline void op_db_finalize_at(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define _cleanup_statement_ _cleanup_(op_db_finalize_at)

#endif
