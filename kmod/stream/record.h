/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The per-CPU rings hold the same records that a reader of stream version 2 gets. */
#ifndef OP_RECORD_H
#define OP_RECORD_H

#include <linux/hash.h>
#include <oprofile/records.h>

#define OP_RECORD_HEADER_WORDS (sizeof(struct op_sample_record) / sizeof(u64))
#define OP_RECORD_MAX_WORDS (OP_RECORD_HEADER_WORDS + 2UL * (OP_MAX_DEPTH + 1))
/* A wait holds two samples. */
#define OP_LONGEST_RECORD_WORDS \
	(sizeof(struct op_wait_record) / sizeof(u64) + 2 * OP_RECORD_MAX_WORDS)

/* The header of a record of a fixed size. */
#define OP_RECORD_HEADER(record_type, record) \
	((struct op_record_header){ .type = (record_type), .size = sizeof(record) })

/* Returns the length of a record in words, with its header. Context: any. */
static inline unsigned int op_record_words(const struct op_record_header *header)
{
	return header->size / sizeof(u64);
}

/* Goes on from @hash. @size is a multiple of a word. Context: any. */
static inline u64 op_hash_words(u64 hash, const void *words, size_t size)
{
	const u64 *word;

	for (word = words; (const void *)word < words + size; word++)
		hash = rol64(hash * GOLDEN_RATIO_64, 31) ^ *word;
	return hash * GOLDEN_RATIO_64;
}

/* Marks the stack as incomplete, if stacks are being recorded. Context: any. */
static inline void op_record_cut(struct op_sample_record *record)
{
	if (record->flags & OP_SAMPLE_TRACED)
		record->flags |= OP_SAMPLE_CUT;
}

#endif
