/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers what a few raw words of a source came to, so that the same words need not be resolved
 * again. It is only a cache: a new entry pushes out the older of the two that share its place.
 *
 * An entry has a fingerprint of 96 bits in place of the words. That is made with a random secret,
 * so a workload cannot choose words that collide.
 */
#ifndef OP_COLLECT_MEMO_H
#define OP_COLLECT_MEMO_H

#include "libdb/log_format.h"

#define OP_MEMO_BITS 14

struct op_fingerprint {
	u64 low;
	u64 high;
};

struct op_memo_entry {
	u64 low;
	u32 high;
	u32 value;
};

struct op_memo {
	struct op_memo_entry places[1 << OP_MEMO_BITS][2];
	u64 secret[2];
	u32 round; /* counts the calls of op_memo_forget_all() */
};

static _always_inline_ struct op_fingerprint op_memo_multiply(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (struct op_fingerprint){ (u64)product, (u64)(product >> 64) };
}

/* @meaning is the source's number for how to read the words, and must tell their @count. */
static _always_inline_ struct op_fingerprint
op_memo_fingerprint(const struct op_memo *memo, u64 meaning, const void *words, u32 count)
{
	const char *at = (const char *)words + count % 2 * sizeof(u64);
	struct op_fingerprint print =
		op_memo_multiply(memo->secret[0] ^ meaning,
				 memo->secret[1] ^ (count % 2 ? op_word_at(words, 0) : 0));

	for (u32 pairs = count / 2; pairs; pairs--, at += 2 * sizeof(u64))
		print = op_memo_multiply(print.low ^ op_word_at(at, 0),
					 print.high ^ op_word_at(at, sizeof(u64)));
	return print;
}

static _always_inline_ struct op_memo_entry *op_memo_place(struct op_memo *memo,
							   struct op_fingerprint print)
{
	return memo->places[print.low >> (64 - OP_MEMO_BITS)];
}

/* Returns NULL if the words are not remembered. */
static _always_inline_ const u32 *op_memo_find(struct op_memo *memo, struct op_fingerprint print)
{
	const struct op_memo_entry *entry = op_memo_place(memo, print);

	entry += entry->low != print.low;
	return entry->low == print.low && entry->high == (u32)print.high ? &entry->value : NULL;
}

static inline void op_memo_store(struct op_memo *memo, struct op_fingerprint print, u32 value)
{
	struct op_memo_entry *place = op_memo_place(memo, print);

	place[1] = place[0];
	place[0] = (struct op_memo_entry){ print.low, (u32)print.high, value };
}

/* This must also come before the first use. With a new secret, no old fingerprint matches. */
static inline void op_memo_forget_all(struct op_memo *memo)
{
	memo->round++;
	for (size_t i = 0; i < ARRAY_SIZE(memo->secret); i++)
		memo->secret[i] = (op_log_new_key() + i) * OP_HASH_FACTOR;
}

#endif
