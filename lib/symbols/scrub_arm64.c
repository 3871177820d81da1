// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/scrub.h"

#define WORD 4
#define MOVE_FIELD (0xffffU << 5)
#define ADD 0x91000000
#define ADD_IS_SHIFTED 0x400000
#define ADD_FIELD (0xfffU << 10)
#define PAGE_BITS 12
#define BRANCH 0x14000000
#define ADRP_X16 0x90000010
#define ADD_X16_X16 (ADD | 16 << 5 | 16)
#define BR_X16 0xd61f0200
#define ADR_FIELD 0x60ffffe0
/* How far the compiler may have moved an add from its adrp. */
#define MAX_DISTANCE_TO_ADD 8

/* The instructions that count from their own address. The field counts words. */
static const struct relative {
	u32 mask;
	u32 value;
	u8 shift;
	u8 bits;
} relatives[] = {
	{ 0x7c000000, BRANCH, 0, 26 }, /* b, bl */
	{ 0xff000000, 0x54000000, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, 5, 14 }, /* tbz, tbnz */
	{ 0x3b000000, 0x18000000, 5, 19 }, /* ldr of a literal */
};

/* Returns 0, which is no instruction, past the end. */
static u32 word_at(const struct op_scrub *scrub, size_t offset)
{
	u32 word = 0;

	if (offset < scrub->size)
		memcpy(&word, scrub->bytes + offset, WORD);
	return word;
}

static void clear_bits(struct op_scrub *scrub, size_t offset, u32 bits)
{
	u32 word = word_at(scrub, offset) & ~bits;

	memcpy(scrub->bytes + offset, &word, WORD);
}

static bool remove_bits(struct op_scrub *scrub, size_t offset, u32 bits, u64 address)
{
	clear_bits(scrub, offset, bits);
	return op_array_push(&scrub->removed,
			     ((struct op_scrubbed){ .offset = (u32)offset, .address = address }));
}

static u64 sign_extend(u64 field, unsigned int bits)
{
	return (u64)((s64)(field << (64 - bits)) >> (64 - bits));
}

/* The place within the page is not random, and stays. Returns 0 if no add gives it. */
static u64 complete_page(const struct op_scrub *scrub, size_t offset, u64 page)
{
	u32 target = word_at(scrub, offset) & 31;

	for (size_t i = 1; i <= MAX_DISTANCE_TO_ADD; i++) {
		u32 word = word_at(scrub, offset + i * WORD);

		if ((word & 0xffc00000) == ADD && (word >> 5 & 31) == target)
			return page + (word >> 10 & 0xfff);
		/* It may be a branch, or change the register. */
		if ((word & 0x1c000000) == 0x14000000 || (word & 31) == target)
			break;
	}
	return 0;
}

/* What the adr or adrp at @here gives. */
static u64 address_made(u64 here, u32 word)
{
	u64 distance = sign_extend((word >> 3 & ~3U) | (word >> 29 & 3), 21);

	return word >> 31 ? ((here >> PAGE_BITS) + distance) << PAGE_BITS : here + distance;
}

/* For adr and adrp. */
static bool scrub_address(struct op_scrub *scrub, size_t offset, u32 word)
{
	u64 address = address_made(scrub->start + offset, word);

	if (word >> 31)
		address = complete_page(scrub, offset, address);
	else if (op_scrub_is_inside(scrub, address))
		return true;
	return remove_bits(scrub, offset, ADR_FIELD, address);
}

/* For a movz or movn of 64 bits, and the movk that follow it. */
static bool scrub_constant(struct op_scrub *scrub, size_t offset, u32 first)
{
	u64 value = (u64)(first >> 5 & 0xffff) << (first >> 21 & 3) * 16;
	size_t last = offset;
	u32 word;

	value = first >> 30 & 1 ? value : ~value;
	while (((word = word_at(scrub, last + WORD)) & 0xff80001f) == (0xf2800000 | (first & 31))) {
		unsigned int shift = (word >> 21 & 3) * 16;

		value = (value & ~(0xffffULL << shift)) | (u64)(word >> 5 & 0xffff) << shift;
		last += WORD;
	}
	/* KVM's hypervisor has addresses of 48 bits. */
	if (last == offset ||
	    !(op_may_be_kernel_address(value) || (last - offset == 2UL * WORD && !(value >> 48))))
		return true;
	for (; offset < last; offset += WORD)
		clear_bits(scrub, offset, MOVE_FIELD);
	return remove_bits(scrub, last, MOVE_FIELD, value);
}

/* KVM makes such addresses by a ror and two adds, whose constants are random. */
static bool makes_hypervisor_address(const struct op_scrub *scrub, size_t offset)
{
	return (word_at(scrub, offset - WORD) & 0xffe00000) == 0x93c00000 &&
		(word_at(scrub, offset) & 0xffc00000) == ADD &&
		(word_at(scrub, offset + WORD) & 0xffc00000) == (ADD | ADD_IS_SHIFTED);
}

static bool scrub_word(struct op_scrub *scrub, size_t offset)
{
	u32 word = word_at(scrub, offset);

	/* No instruction starts with these bits, so the two words are a pointer. */
	if (word_at(scrub, offset + WORD) >> 20 == 0xfff) {
		clear_bits(scrub, offset + WORD, ~0U);
		return remove_bits(scrub, offset, ~0U, 0);
	}
	if (makes_hypervisor_address(scrub, offset))
		return remove_bits(scrub, offset, ADD_FIELD, 0) &&
			remove_bits(scrub, offset + WORD, ADD_FIELD, 0);
	if ((word & 0x1f000000) == 0x10000000)
		return scrub_address(scrub, offset, word);
	if ((word & 0xbf800000) == 0x92800000)
		return scrub_constant(scrub, offset, word);
	for (size_t i = 0; i < ARRAY_SIZE(relatives); i++) {
		const struct relative *form = &relatives[i];
		u64 address =
			scrub->start + offset + sign_extend(word >> form->shift, form->bits) * WORD;

		if ((word & form->mask) != form->value || op_scrub_is_inside(scrub, address))
			continue;
		clear_bits(scrub, offset, ((1U << form->bits) - 1) << form->shift);
		return op_array_push(&scrub->removed,
				     ((struct op_scrubbed){ .offset = (u32)offset,
							    .may_be_stub = form->value == BRANCH,
							    .address = address }));
	}
	return true;
}

bool op_scrub_arm64(struct op_scrub *scrub)
{
	bool whole = scrub->size % WORD == 0;

	for (size_t offset = 0; whole && offset < scrub->size; offset += WORD)
		whole = scrub_word(scrub, offset);
	return whole;
}

u64 op_arm64_stub_target(u64 address, const u32 words[3])
{
	if ((words[0] & ~ADR_FIELD) != ADRP_X16 || (words[1] & ~ADD_FIELD) != ADD_X16_X16 ||
	    words[2] != BR_X16)
		return address;
	return address_made(address, words[0]) + ((words[1] & ADD_FIELD) >> 10);
}
