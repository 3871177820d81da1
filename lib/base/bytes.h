/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bytes that grow, in the forms that cursor.h reads. A lack of memory sticks, as in stdio. */
#ifndef OP_BASE_BYTES_H
#define OP_BASE_BYTES_H

#include "lib/base/array.h"
#include "lib/base/cursor.h"

/* A zeroed one is empty. The macros of array.h work on it. */
struct op_bytes {
	u8 *items;
	size_t count;
	size_t capacity;
	bool no_memory;
};

/* Returns room for @size bytes past the end, or NULL. The caller then raises the count. */
static inline void *op_bytes_reserve(struct op_bytes *bytes, size_t size)
{
	if (op_array_reserve(bytes, size))
		return bytes->items + bytes->count;
	bytes->no_memory = true;
	return NULL;
}

static inline void op_bytes_add(struct op_bytes *bytes, const void *data, size_t size)
{
	void *end = size ? op_bytes_reserve(bytes, size) : NULL;

	if (!end)
		return;
	memcpy(end, data, size);
	bytes->count += size;
}

/* Adds @text with its NUL. NULL becomes an empty text. */
static inline void op_bytes_add_text(struct op_bytes *bytes, const char *text)
{
	op_bytes_add(bytes, text ?: "", strlen(text ?: "") + 1);
}

/* Adds @value as unsigned LEB128: seven bits to a byte, lowest first. */
static inline void op_bytes_add_number(struct op_bytes *bytes, u64 value)
{
	u8 *at = op_bytes_reserve(bytes, 10);

	if (!at)
		return;
	for (; value >= 0x80; value >>= 7)
		*at++ = (u8)value | 0x80;
	*at++ = (u8)value;
	bytes->count = at - bytes->items;
}

static inline struct op_cursor op_bytes_cursor(const struct op_bytes *bytes)
{
	const u8 *end = bytes->count ? bytes->items + bytes->count : bytes->items;

	return (struct op_cursor){ bytes->items, end, false };
}

#endif
