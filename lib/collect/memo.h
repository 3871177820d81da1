/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers what a few raw words of a source came to, so that the same words need not be resolved
 * again. It is only a cache: a new entry replaces whichever one had its slot.
 */
#ifndef OP_COLLECT_MEMO_H
#define OP_COLLECT_MEMO_H

#include "lib/base/table.h"

#define OP_MEMO_WORDS 8
#define OP_MEMO_BITS 14

struct op_memo_entry {
	u64 meaning; /* the source's number for how many words there are, and how to read them */
	u32 round;
	u32 value;
	u64 words[OP_MEMO_WORDS];
};

struct op_memo {
	u32 round; /* only entries of this round count; it starts at 1 */
	struct op_memo_entry entries[(1 << OP_MEMO_BITS) + 1];
};

static _always_inline_ bool op_memo_entry_is(const struct op_memo *memo,
					     const struct op_memo_entry *entry, u64 meaning,
					     const void *words, u32 count)
{
	if (entry->meaning != meaning || entry->round != memo->round)
		return false;
#pragma GCC unroll 8
	for (u32 i = 0; i < count; i++) {
		if (entry->words[i] != op_word_at(words, i * sizeof(u64)))
			return false;
	}
	return true;
}

/*
 * Returns whether *@ret, the slot of these words, has their value. @count is from 1 to
 * OP_MEMO_WORDS, and must follow from @meaning.
 */
static _always_inline_ bool op_memo_find(struct op_memo *memo, u64 meaning, const void *words,
					 u32 count, struct op_memo_entry **ret)
{
	u64 hash = meaning * OP_HASH_FACTOR;
	struct op_memo_entry *first;

	/* This tells the compiler how far to unroll the loops. */
	count = MIN(count, OP_MEMO_WORDS);
#pragma GCC unroll 8
	for (u32 i = 0; i < count; i++)
		hash = (hash + op_word_at(words, i * sizeof(u64))) * OP_HASH_FACTOR;
	first = *ret = &memo->entries[hash >> (64 - OP_MEMO_BITS)];
	if (op_memo_entry_is(memo, first, meaning, words, count))
		return true;
	/*
	 * Words whose slot is taken use the next one, so that two do not keep replacing each other.
	 */
	if (first->round != memo->round)
		return false;
	*ret = first + 1;
	return op_memo_entry_is(memo, first + 1, meaning, words, count);
}

/* Gives the slot that op_memo_find() chose to these words and their value. */
static inline void op_memo_store(const struct op_memo *memo, struct op_memo_entry *entry,
				 u64 meaning, const void *words, u32 count, u32 value)
{
	entry->meaning = meaning;
	entry->value = value;
	entry->round = memo->round;
	memcpy(entry->words, words, count * sizeof(u64));
}

static inline void op_memo_forget_all(struct op_memo *memo)
{
	memo->round++;
}

#endif
