/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Format 1, seen as format 2, which lacks only the packed tables. A reader leaves the file as it
 * is, and a writer migrates it.
 */
#ifndef OP_LIBDB_FORMAT1_H
#define OP_LIBDB_FORMAT1_H

/* Queries that give the columns of format 2. The samples have no IDs, details or times. */
extern const char op_format1_runs[], op_format1_events[], op_format1_tasks[], op_format1_samples[];
/* To migrate a file, run the first of these, then op_db_sample_tables, then the second. */
extern const char op_format1_take_apart[], op_format1_put_together[];

#endif
