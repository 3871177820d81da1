/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recordings of other tools, as sessions: perf.data, and folded stacks. */
#ifndef OP_IMPORT_IMPORT_H
#define OP_IMPORT_IMPORT_H

#include "lib/import/input.h"
#include "lib/symbols/finder.h"

struct op_import {
	const char *path; /* of a file, a pipe or perf's folder; or OP_STANDARD_INPUT */
	const struct op_search *search;
	bool wants_names;
	bool is_flat; /* callers, threads and CPUs may be left out, which spares most of the work */
	struct op_session *session; /* gets one more run, as from op_db_read() */
};

/* Whether @path leads to a recording of perf, which no output of ours may replace. */
bool op_import_is_perf_data(const char *path);
/* Whether @path leads to a pipe, which can be read only once. */
bool op_import_is_pipe(const char *path);
/* Whether op_import_read() is the way to read @path. Any pipe is taken for such a recording. */
bool op_import_can_read(const char *path);
struct op_error *op_import_read(const struct op_import *import);

#endif
