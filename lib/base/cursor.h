/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads little-endian numbers from bytes that may end too soon. Past the end, they read as zero. */
#ifndef OP_BASE_CURSOR_H
#define OP_BASE_CURSOR_H

#include "lib/base/util.h"

struct op_cursor {
	const u8 *at;
	const u8 *end;
	bool has_overrun;
};

static inline size_t op_cursor_left(const struct op_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Steps over the next @size bytes. Returns a cursor for them, or an empty one past the end. */
static inline struct op_cursor op_cursor_take(struct op_cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (size > op_cursor_left(cursor)) {
		*cursor = (struct op_cursor){ cursor->end, cursor->end, true };
		return *cursor;
	}
	cursor->at += size;
	return (struct op_cursor){ start, cursor->at, false };
}

/* @size is at most 8. */
static inline u64 op_cursor_number(struct op_cursor *cursor, size_t size)
{
	struct op_cursor bytes = op_cursor_take(cursor, size);
	u64 value = 0;

	if (!bytes.has_overrun)
		memcpy(&value, bytes.at, size);
	return value;
}

/* Steps over a text and its NUL. Returns that text, or an empty one past the end. */
static inline const char *op_cursor_text(struct op_cursor *cursor)
{
	size_t left = op_cursor_left(cursor);
	struct op_cursor text =
		op_cursor_take(cursor, (left ? strnlen((const char *)cursor->at, left) : 0) + 1);

	return text.has_overrun ? "" : (const char *)text.at;
}

static inline u64 op_cursor_leb128(struct op_cursor *cursor, bool is_signed)
{
	u64 value = 0, byte;
	size_t shift = 0;

	do {
		byte = op_cursor_number(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value | ~0ULL << shift : value;
}

/* These two read LEB128. Both return unsigned numbers, so that sums of them may wrap. */
static inline u64 op_cursor_unsigned(struct op_cursor *cursor)
{
	return op_cursor_leb128(cursor, false);
}

static inline u64 op_cursor_signed(struct op_cursor *cursor)
{
	return op_cursor_leb128(cursor, true);
}

#endif
