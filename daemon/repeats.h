/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of the sample records that have come more than once, each with the number of its count.
 * Most samples of an idle CPU or of a hot loop are found here, and need no other look-up. Like the
 * memo, this is only a cache.
 */
#ifndef OP_DAEMON_REPEATS_H
#define OP_DAEMON_REPEATS_H

#include <oprofile/records.h>

#include "lib/collect/memo.h"

#define OP_REPEAT_BITS 16
#define OP_REPEAT_WORDS (1 << 18)
/* All of a record from here on describes the sample. Its first word does too, and its time not. */
#define OP_REPEAT_START offsetof(struct op_sample_record, cpu)

/* A zeroed one is empty. */
struct op_repeats {
	u32 round; /* of the collector's memo; the numbers hold only that long */
	u32 used; /* of the words */
	/* By hash, where a copy starts in the words. Nothing starts at 0. */
	u32 slots[1 << OP_REPEAT_BITS];
	u64 words[OP_REPEAT_WORDS]; /* a copy has the number of its count in place of its time */
};

/* @record must have room for a struct op_sample_record, and its size be a multiple of 8. */
static _always_inline_ u32 *op_repeats_slot(struct op_repeats *repeats,
					    const struct op_sample_record *record)
{
	const __u64 *frame = record->frames, *end = (const void *)record + record->header.size;
	u64 hash = op_word_at(record, 0) + ((u64)record->cpu << 48) + ((u64)record->tid << 16);

	if ((end - frame) % 2)
		hash = hash * OP_HASH_FACTOR + *frame++;
	for (; frame < end; frame += 2)
		hash = (hash * OP_HASH_FACTOR + frame[0]) * OP_HASH_FACTOR + frame[1];
	return &repeats->slots[hash * OP_HASH_FACTOR >> (64 - OP_REPEAT_BITS)];
}

/* Returns the number of the count of @record, whose slot is @slot, or UINT32_MAX. */
static _always_inline_ u32 op_repeats_find(const struct op_repeats *repeats,
					   const struct op_memo *memo, const u32 *slot,
					   const struct op_sample_record *record)
{
	const u64 *copy = &repeats->words[*slot];

	if (repeats->round != memo->round || copy[0] != op_word_at(record, 0) ||
	    memcmp((const char *)copy + OP_REPEAT_START, (const char *)record + OP_REPEAT_START,
		   record->header.size - OP_REPEAT_START) != 0)
		return UINT32_MAX;
	return (u32)copy[1];
}

/* Gives @slot to @record and the @number of its count. */
void op_repeats_store(struct op_repeats *repeats, const struct op_memo *memo, u32 *slot,
		      const struct op_sample_record *record, u32 number);

#endif
