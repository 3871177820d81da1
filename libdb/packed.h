/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Packed pages hold rows of numbers in a quarter of the room that SQL rows take. For each column, a
 * page has the least value, and the distance of each value from it in decimal digits, two to a
 * byte. That is a form which the views can read with nothing but hex() and substr().
 *
 * A page has "size" rows, with the IDs from "first" on. For a column such as the task, the page's
 * "task" is the least value, and "task_digits" has the distances. All rows have the same number of
 * digits, which may be none.
 *
 * A row of packed_sample is a count for one frame, task, event, CPU (-1 if not kept) and set of
 * flags. The flags are those of the stream and of session.h.
 *
 * In packed_location, an address is split into its high and low 32 bits, and a location without a
 * name has the symbol 0. Each page of locations but the last is full, so an ID gives its page.
 *
 * Frames are never packed, so that the view "stacks" can look one up.
 */
#ifndef OP_LIBDB_PACKED_H
#define OP_LIBDB_PACKED_H

#include "lib/base/util.h"

#define OP_PACKED_ROWS 64
#define OP_MAX_PACKED_DIGITS 20
#define OP_MAX_PACKED_BYTES (OP_PACKED_ROWS * OP_MAX_PACKED_DIGITS / 2)

enum {
	OP_PACKED_FRAME,
	OP_PACKED_TASK,
	OP_PACKED_EVENT,
	OP_PACKED_CPU,
	OP_PACKED_FLAGS,
	OP_PACKED_COUNT,
	OP_NR_SAMPLE_COLUMNS
};

/* An address has two halves, so that no distance overflows an SQL integer. */
enum {
	OP_PACKED_IMAGE,
	OP_PACKED_HIGH,
	OP_PACKED_LOW,
	OP_PACKED_SYMBOL,
	OP_NR_LOCATION_COLUMNS
};

/* Rows with consecutive IDs. */
struct op_packed_page {
	u32 first; /* the ID of the first row */
	u32 size;
	s64 columns[OP_NR_SAMPLE_COLUMNS][OP_PACKED_ROWS];
};

/*
 * Packs from 1 to OP_PACKED_ROWS @values, no two of which may be more than INT64_MAX apart. Returns
 * how many of @digits it has used.
 */
size_t op_pack_column(const s64 *values, u32 count, s64 *least, u8 digits[OP_MAX_PACKED_BYTES]);
/* Does the reverse. Returns false if the @size bytes are not the digits of @count values. */
bool op_unpack_column(s64 *values, u32 count, s64 least, const u8 *digits, size_t size);

#endif
