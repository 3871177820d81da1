/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Queries that give the tables of format 1 the columns of the later formats. */
#ifndef OP_LIBDB_FORMAT1_H
#define OP_LIBDB_FORMAT1_H

/* The samples have no IDs, details or times. */
extern const char op_format1_runs[], op_format1_events[], op_format1_tasks[], op_format1_samples[];

#endif
