/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packed times in a row of the table "timeline". docs/session-format.md gives the format. */
#ifndef OP_LIBDB_TIMELINE_H
#define OP_LIBDB_TIMELINE_H

#include "libdb/session.h"

/* The most bytes that one time takes: three numbers. */
#define OP_MAX_PACKED_TIME 30

/* The state of packing or unpacking. Set @at, @tick_ns and, to unpack, @end. Zero the rest. */
struct op_timeline_cursor {
	u8 *at;
	const u8 *end;
	s64 tick_ns; /* above 0 */
	s64 ticks; /* of the last time */
	s64 highest_sample;
};

/*
 * Appends @time, whose sample is an ID, and leaves out its CPU. The cursor must have room for
 * OP_MAX_PACKED_TIME bytes.
 */
void op_timeline_pack(struct op_timeline_cursor *cursor, const struct op_time_row *time);
/* Reads the next time into all fields of @ret but the CPU. Returns false for damaged bytes. */
bool op_timeline_unpack(struct op_timeline_cursor *cursor, struct op_time_row *ret);

#endif
