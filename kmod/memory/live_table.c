// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "kmod/memory/live_table.h"

#define BYTES_OF_SLOT (sizeof(unsigned long) + sizeof(struct op_allocation))
#define MIN_SLOTS (1UL << 16)
#define MAX_SLOTS (1UL << 23)

struct op_live_table op_live_table __read_mostly;

/*
 * Even if all memory is allocated anew, only a quarter of the slots are taken, and hardly a bucket
 * is full. With a small step there is no room for that, and the table gets up to 3% of the memory.
 */
static unsigned long slots_for(unsigned long step)
{
	unsigned long memory = totalram_pages() * PAGE_SIZE;
	unsigned long slots = min(4 * memory / step, memory / 64 / BYTES_OF_SLOT);

	return roundup_pow_of_two(clamp(slots, MIN_SLOTS, MAX_SLOTS));
}

unsigned long op_live_table_bytes(unsigned long step)
{
	return slots_for(step) * BYTES_OF_SLOT + slots_for(step) / BITS_PER_BYTE;
}

int op_live_table_init(unsigned long step)
{
	unsigned long slots = slots_for(step);
	unsigned long *keys = vzalloc(op_live_table_bytes(step));

	if (!keys)
		return -ENOMEM;
	op_live_table = (struct op_live_table){
		.bucket_bits = ilog2(slots / OP_SLOTS_IN_BUCKET),
		.keys = keys,
		.taken = keys + slots,
		.allocations = (void *)(keys + slots + BITS_TO_LONGS(slots)),
	};
	return 0;
}

void op_live_table_deinit(void)
{
	vfree(op_live_table.keys);
	op_live_table.keys = NULL;
}

void op_live_table_clear(void)
{
	unsigned long slot;

	for_each_set_bit(slot, op_live_table.taken, op_live_table_slots()) {
		op_live_table.keys[slot] = 0;
		__clear_bit(slot, op_live_table.taken);
		cond_resched();
	}
}

bool op_live_table_add(unsigned long key, const struct op_allocation *allocation)
{
	unsigned long first = op_live_bucket(key) * OP_SLOTS_IN_BUCKET, slot;

	for (slot = first; slot < first + OP_SLOTS_IN_BUCKET; slot++) {
		if (test_and_set_bit_lock(slot, op_live_table.taken))
			continue;
		op_live_table.allocations[slot] = *allocation;
		/* Pairs with the exchange in op_live_table_take(), which then reads the slot. */
		smp_store_release(&op_live_table.keys[slot], key);
		return true;
	}
	return false;
}

bool op_live_table_take(unsigned long key, struct op_allocation *ret)
{
	unsigned long first = op_live_bucket(key) * OP_SLOTS_IN_BUCKET, candidates;

	for (candidates = op_live_candidates(key); candidates; candidates &= candidates - 1) {
		unsigned long slot = first + __ffs(candidates), *at = &op_live_table.keys[slot];

		if (READ_ONCE(*at) != key || cmpxchg(at, key, 0) != key)
			continue;
		*ret = op_live_table.allocations[slot];
		clear_bit_unlock(slot, op_live_table.taken);
		return true;
	}
	return false;
}
