/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hash table of fixed-size entries that start with their key. Entries are numbered in the
 * order of their arrival, so a table also turns keys into small integers.
 */
#ifndef OP_BASE_TABLE_H
#define OP_BASE_TABLE_H

#include "lib/base/util.h"

struct op_table {
	size_t key_size; /* a multiple of 8; the key has no padding */
	size_t entry_size;
	u32 count;
	u32 mask;
	u32 *slots; /* the entry's number plus one, or 0 */
	void *entries;
};

/* For an entry type whose first member is named "key". */
#define OP_TABLE(type) \
	((struct op_table){ .key_size = sizeof(((type *)0)->key), .entry_size = sizeof(type) })

#define _cleanup_table_ _cleanup_(op_table_clear)

/* Frees all entries. The table can be used again. */
void op_table_clear(struct op_table *table);
void *op_table_find(const struct op_table *table, const void *key);
/* Adds a zeroed entry if needed, which makes earlier pointers stale. NULL without memory. */
void *op_table_get(struct op_table *table, const void *key);
/* The same for a key that is missing. @slot is its empty slot, or NULL if the table has none. */
void *op_table_add(struct op_table *table, const void *key, u32 *slot);

static inline void *op_table_at(const struct op_table *table, u32 number)
{
	return (char *)table->entries + number * table->entry_size;
}

static inline u32 op_table_number(const struct op_table *table, const void *entry)
{
	return (u32)(((uintptr_t)entry - (uintptr_t)table->entries) / table->entry_size);
}

static inline u64 op_word_at(const void *bytes, size_t offset)
{
	u64 word;

	memcpy(&word, (const char *)bytes + offset, sizeof(word));
	return word;
}

static inline __attribute__((always_inline)) u32 op_table_hash(const void *key, size_t key_size)
{
	u64 hash = 0;

#pragma GCC unroll 4
	for (size_t at = 0; at < key_size; at += sizeof(u64))
		hash = ((hash << 29 | hash >> 35) ^ op_word_at(key, at)) * 0x9e3779b97f4a7c15ULL;
	return (u32)(((hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL) >> 32);
}

/* The slot that has @key, or the empty one where it belongs. The table must have slots. */
static inline __attribute__((always_inline)) u32 *
op_table_slot(const struct op_table *table, const void *key, size_t key_size, size_t entry_size)
{
	for (u32 number = op_table_hash(key, key_size);; number++) {
		u32 *slot = &table->slots[number & table->mask];
		u64 difference = 0;

		if (!*slot)
			return slot;
#pragma GCC unroll 4
		for (size_t at = 0; at < key_size; at += sizeof(u64))
			difference |= op_word_at(table->entries, (*slot - 1) * entry_size + at) ^
				op_word_at(key, at);
		if (!difference)
			return slot;
	}
}

/*
 * As op_table_get() with the key of *@entry, for hot paths: the compiler knows the sizes. Gives the
 * entry's number, or UINT32_MAX without memory.
 */
#define op_table_intern(table, entry) \
	op_table_intern_sized(table, &(entry)->key, sizeof((entry)->key), sizeof(*(entry)))

static inline __attribute__((always_inline)) u32
op_table_intern_sized(struct op_table *table, const void *key, size_t key_size, size_t entry_size)
{
	u32 *slot = table->slots ? op_table_slot(table, key, key_size, entry_size) : NULL;

	if (slot && *slot)
		return *slot - 1;
	return op_table_add(table, key, slot) ? table->count - 1 : UINT32_MAX;
}

#endif
