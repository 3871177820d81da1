/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sampled allocations that have not been freed yet, by their addresses. The table has a fixed
 * size and no lock, so any context may use it, an NMI too.
 */
#ifndef OP_LIVE_TABLE_H
#define OP_LIVE_TABLE_H

#include <linux/hash.h>
#include <oprofile/memory.h>

#define OP_SLOTS_IN_BUCKET 16

struct op_live_table {
	unsigned int bucket_bits;
	/* Whoever sets a slot's bit owns the slot. Once it has a key, whoever clears that does. */
	unsigned long *taken;
	unsigned long *keys; /* 0 where a slot is free, or is being filled or emptied */
	struct op_allocation *allocations;
};

extern struct op_live_table op_live_table;

/* Objects are aligned to more than these bits, so the three kinds of key differ. */
#define op_page_key(pfn) ((pfn) << 2 | 1)
#define op_percpu_key(pointer) ((__force unsigned long)(pointer) | 2)

/* Context of these four: process, while no probe uses the table. */
unsigned long op_live_table_bytes(unsigned long step);
int op_live_table_init(unsigned long step);
void op_live_table_deinit(void);
void op_live_table_clear(void);

static inline unsigned long op_live_table_slots(void)
{
	return (unsigned long)OP_SLOTS_IN_BUCKET << op_live_table.bucket_bits;
}

static __always_inline unsigned long op_live_bucket(unsigned long key)
{
	return hash_long(key, op_live_table.bucket_bits);
}

/* Returns the bucket's taken slots as bits. For most frees they are 0, and that is all the work. */
static __always_inline unsigned long op_live_candidates(unsigned long key)
{
	BUILD_BUG_ON(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) || OP_SLOTS_IN_BUCKET != BITS_PER_TYPE(u16));
	return READ_ONCE(((u16 *)op_live_table.taken)[op_live_bucket(key)]);
}

/* Returns false if the key's bucket is full. */
bool op_live_table_add(unsigned long key, const struct op_allocation *allocation);
/* Moves the allocation of @key to @ret, and returns whether there was one. */
bool op_live_table_take(unsigned long key, struct op_allocation *ret);

#endif
