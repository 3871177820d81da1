// SPDX-License-Identifier: GPL-2.0-or-later
#include <endian.h>

#include "libdb/packed.h"

/* So many digits always lie within a word that starts at a byte. */
#define DIGITS_AT_ONCE 8
#define LIMIT_AT_ONCE 100000000

size_t op_pack_column(const s64 *values, u32 count, s64 *least, u8 digits[OP_MAX_PACKED_BYTES])
{
	s64 greatest = *least = values[0];
	size_t width = 0;

	for (u32 i = 1; i < count; i++) {
		*least = MIN(*least, values[i]);
		greatest = MAX(greatest, values[i]);
	}
	for (u64 range = (u64)greatest - *least; range; range /= 10)
		width++;
	/* The digits fill whole bytes, so that their width follows from their size. */
	width += width * count % 2;
	memset(digits, 0, width * count / 2);
	for (size_t i = 0; i < count; i++) {
		size_t at = (i + 1) * width;

		for (u64 distance = (u64)values[i] - *least; distance; distance /= 10) {
			at--;
			digits[at / 2] |= distance % 10 << (at % 2 ? 0 : 4);
		}
	}
	return width * count / 2;
}

/* Returns @count digits from the one at @at on, as they are stored: one to each four bits. */
static inline u32 digits_at(const u8 *digits, size_t at, size_t count)
{
	u64 word;

	memcpy(&word, digits + at / 2, sizeof(word));
	return (u32)(be64toh(word) << 4 * (at % 2) >> (64 - 4 * count));
}

/* Each step joins neighbours: single digits to pairs, those to fours, and those to the number. */
static inline u32 value_of(u32 digits)
{
	digits -= (digits >> 4 & 0x0f0f0f0f) * (16 - 10);
	digits -= (digits >> 8 & 0x00ff00ff) * (256 - 100);
	return digits - (digits >> 16) * (65536 - 10000);
}

bool op_unpack_column(s64 *values, u32 count, s64 least, const u8 *digits, size_t size)
{
	u8 padded[OP_MAX_PACKED_BYTES + sizeof(u64)];
	size_t width = 2 * size / count;
	u32 above_nine = 0;

	if (width > OP_MAX_PACKED_DIGITS || width * count != 2 * size)
		return false;
	if (size)
		memset(mempcpy(padded, digits, size), 0, sizeof(u64));
	memset(values, 0, count * sizeof(*values));
	for (size_t done = 0, step; done < width; done += step) {
		step = 1 + (width - done - 1) % DIGITS_AT_ONCE;
		for (size_t i = 0; i < count; i++) {
			u32 some = digits_at(padded, i * width + done, step);

			above_nine |= some & (some << 1 | some << 2);
			values[i] = (s64)((u64)values[i] * LIMIT_AT_ONCE + value_of(some));
		}
	}
	for (size_t i = 0; i < count; i++)
		values[i] = (s64)((u64)values[i] + least);
	return !(above_nine & 0x88888888);
}
