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
	char *entries;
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

static inline void *op_table_at(const struct op_table *table, u32 number)
{
	return table->entries + number * table->entry_size;
}

static inline u32 op_table_number(const struct op_table *table, const void *entry)
{
	return (u32)((size_t)((const char *)entry - table->entries) / table->entry_size);
}

#endif
