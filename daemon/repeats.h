/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies of the sample records whose counts have more than one sample, with the counts' numbers.
 * Most samples of an idle CPU or of a hot loop are found here, and need no other look-up. Like the
 * memo, this is only a cache.
 */
#ifndef OP_DAEMON_REPEATS_H
#define OP_DAEMON_REPEATS_H

#include <oprofile/records.h>

#include "lib/collect/memo.h"

#define OP_REPEAT_BITS 16
#define OP_REPEAT_WORDS (1 << 18)

/* The start of a copy. It has two numbers in place of its time. */
struct op_repeat {
	u64 first_word;
	u32 number; /* of its count */
	u32 last_used; /* for the caller */
};

_Static_assert(sizeof(struct op_repeat) == offsetof(struct op_sample_record, cpu),
	       "all the rest of a record describes the sample");

/* A zeroed one is empty. */
struct op_repeats {
	u32 round; /* of the collector's memo; the numbers hold only that long */
	u32 used; /* of the words */
	/* By hash, where a copy starts in the words. Nothing starts at 0. */
	u32 slots[1 << OP_REPEAT_BITS];
	u64 words[OP_REPEAT_WORDS];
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

/* Returns the copy of @record, whose slot is @slot, or NULL. */
static _always_inline_ struct op_repeat *op_repeats_find(struct op_repeats *repeats,
							 const struct op_memo *memo,
							 const u32 *slot,
							 const struct op_sample_record *record)
{
	struct op_repeat *copy = (void *)&repeats->words[*slot];

	if (repeats->round != memo->round || copy->first_word != op_word_at(record, 0) ||
	    memcmp(copy + 1, &record->cpu, record->header.size - sizeof(*copy)) != 0)
		return NULL;
	return copy;
}

/* Gives @slot to a copy of @record, and returns that. The caller sets its two numbers. */
struct op_repeat *op_repeats_store(struct op_repeats *repeats, const struct op_memo *memo,
				   u32 *slot, const struct op_sample_record *record);

#endif
