/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A row of the table "timeline" has the times of one CPU's samples in one part of a run. Its column
 * "times" is a series of unsigned LEB128 numbers, two or three for each sample:
 *
 * 1. The time in units of tick_ns since the start of the run, less that of the sample before.
 * 2. The sample's ID, less the highest one before it in this row.
 * 3. The weight, unless it is 1.
 *
 * The first two have their sign folded into the lowest bit: 0, -1, 1 and -2 become 0, 1, 2 and 3.
 * The second is then doubled, and 1 is added if a weight follows.
 */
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
