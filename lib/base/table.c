// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/table.h"

#define FIRST_SLOTS 64
#define MAX_SLOTS (1U << 31)

static u64 word_at(const void *bytes, size_t offset)
{
	u64 word;

	memcpy(&word, (const char *)bytes + offset, sizeof(word));
	return word;
}

static u32 hash(const void *key, size_t size)
{
	u64 state = 0;

	for (size_t at = 0; at < size; at += sizeof(u64))
		state = ((state << 29 | state >> 35) ^ word_at(key, at)) * 0x9e3779b97f4a7c15ULL;
	return (u32)(((state ^ state >> 32) * 0xd6e8feb86659fd93ULL) >> 32);
}

static bool equal(const void *a, const void *b, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(u64)) {
		if (word_at(a, at) != word_at(b, at))
			return false;
	}
	return true;
}

/* The slot that has @key, or the empty one where it belongs. */
static inline u32 *slot_of(const struct op_table *table, const void *key)
{
	u32 at = hash(key, table->key_size) & table->mask;

	while (table->slots[at] &&
	       !equal(op_table_at(table, table->slots[at] - 1), key, table->key_size))
		at = (at + 1) & table->mask;
	return &table->slots[at];
}

/* There is room for half as many entries as there are slots. */
static bool grow(struct op_table *table)
{
	size_t nr_slots = table->slots ? 2 * ((size_t)table->mask + 1) : FIRST_SLOTS;
	char *entries;
	u32 *slots;

	if (nr_slots > MAX_SLOTS)
		return false;
	entries = reallocarray(table->entries, nr_slots / 2, table->entry_size);
	if (!entries)
		return false;
	table->entries = entries;
	slots = calloc(nr_slots, sizeof(*slots));
	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->mask = (u32)(nr_slots - 1);
	for (u32 i = 0; i < table->count; i++)
		*slot_of(table, op_table_at(table, i)) = i + 1;
	return true;
}

void op_table_clear(struct op_table *table)
{
	free(table->slots);
	free(table->entries);
	*table = (struct op_table){ .key_size = table->key_size, .entry_size = table->entry_size };
}

void *op_table_find(const struct op_table *table, const void *key)
{
	u32 slot = table->slots ? *slot_of(table, key) : 0;

	return slot ? op_table_at(table, slot - 1) : NULL;
}

void *op_table_get(struct op_table *table, const void *key)
{
	void *entry = op_table_find(table, key);

	if (entry)
		return entry;
	if ((!table->slots || table->count > table->mask / 2) && !grow(table))
		return NULL;
	entry = op_table_at(table, table->count);
	memset(entry, 0, table->entry_size);
	memcpy(entry, key, table->key_size);
	*slot_of(table, key) = table->count + 1;
	table->count++;
	return entry;
}
