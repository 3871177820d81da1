/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packed times in a row of the table "timeline". docs/session-format.md gives the format. */
#ifndef OP_LIBDB_TIMELINE_H
#define OP_LIBDB_TIMELINE_H

#include "lib/base/bytes.h"
#include "libdb/session.h"

/* The state of packing or unpacking one row. Set @tick_ns, and zero the rest. */
struct op_timeline_cursor {
	s64 tick_ns; /* above 0 */
	s64 ticks; /* of the last time */
	s64 highest_sample;
};

/* Appends @time, whose sample is an ID, and leaves out its CPU. */
void op_timeline_pack(struct op_timeline_cursor *cursor, struct op_bytes *bytes,
		      const struct op_time_row *time);
/* Reads the next time into all fields of @ret but the CPU. Returns false for damaged bytes. */
bool op_timeline_unpack(struct op_timeline_cursor *cursor, struct op_cursor *bytes,
			struct op_time_row *ret);

#endif
