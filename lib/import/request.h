/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which recording of another tool is to be read, and how much of it is needed. */
#ifndef OP_IMPORT_REQUEST_H
#define OP_IMPORT_REQUEST_H

#include "lib/events/field.h"
#include "lib/import/input.h"
#include "lib/symbols/finder.h"

struct op_import {
	const char *path; /* of a file, a pipe or perf's folder; or OP_STANDARD_INPUT */
	const struct op_search *search;
	bool wants_names;
	bool chooses_events; /* so it may be given some that it would not expect */
	bool is_flat; /* callers, threads and CPUs may be left out, which spares most of the work */
	struct op_field_search fields; /* only its names are set */
	struct op_session *session; /* gets one more run, as from op_db_read() */
};

#endif
