// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "libdb/packed.h"

static u64 random_bits(unsigned int *seed, int bits)
{
	u64 value = 0;

	for (int i = 0; i < 4; i++)
		value = value << 16 ^ rand_r(seed);
	return bits ? value >> (64 - bits) : 0;
}

Test(packed, a_column_of_any_size_and_width_comes_back)
{
	unsigned int seed = 1;

	for (u32 count = 1; count <= OP_PACKED_ROWS; count++) {
		for (int bits = 0; bits < 64; bits++) {
			s64 values[OP_PACKED_ROWS], back[OP_PACKED_ROWS], least;
			u8 digits[OP_MAX_PACKED_BYTES];
			size_t size;

			for (u32 i = 0; i < count; i++)
				values[i] = (s64)random_bits(&seed, bits) - 1;
			size = op_pack_column(values, count, &least, digits);
			cr_assert(op_unpack_column(back, count, least, digits, size));
			cr_assert_arr_eq(back, values, count * sizeof(*values));
		}
	}
}

Test(packed, the_digits_are_those_of_the_format)
{
	const s64 values[] = { 100, 223, 109 };
	const u8 expected[] = { 0x00, 0x00, 0x01, 0x23, 0x00, 0x09 };
	u8 digits[OP_MAX_PACKED_BYTES];
	s64 least;

	cr_assert_eq(op_pack_column(values, 3, &least, digits), sizeof(expected));
	cr_assert_arr_eq(digits, expected, sizeof(expected));
	cr_assert_eq(least, 100);
	cr_assert_eq(op_pack_column(values, 1, &least, digits), 0);
}

Test(packed, only_decimal_digits_are_taken)
{
	for (int byte = 0; byte <= UINT8_MAX; byte++) {
		s64 values[2];

		cr_assert_eq(op_unpack_column(values, 2, 0, (u8[]){ 0x99, (u8)byte, 0x99 }, 3),
			     byte / 16 < 10 && byte % 16 < 10);
	}
}
