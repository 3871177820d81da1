/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Samples allocations by their bytes, and follows each sample until it is freed.
 *
 * Each CPU counts the bytes down to its next sample, and a sample weighs one step. An allocation
 * that is as large as the step is always taken, at its own size. So all sums are unbiased.
 */
#ifndef OP_ALLOCATIONS_H
#define OP_ALLOCATIONS_H

#include <linux/mm.h>

#include "kmod/memory/live_table.h"

enum op_memory_phase {
	OP_MEMORY_IDLE,
	OP_MEMORY_SETTLING, /* sampling has stopped, but frees still count */
	OP_MEMORY_SAMPLING,
};

struct op_memory_state {
	enum op_memory_phase phase;
	unsigned long step;
	u64 latest_time; /* frees after the stop get its time */
	bool target_only;
};

extern struct op_memory_state op_memory;
DECLARE_PER_CPU(long, op_bytes_to_sample);

/* Context of these four: process. The first three only while no probe runs. */
unsigned long op_allocations_bytes(void);
int op_allocations_init(void);
void op_allocations_deinit(void);
/* Returns a number that changes whenever a sample is freed. */
unsigned long op_allocations_freed(void);

/* Context of all below: any, within a probe. */

void op_sample_object(unsigned long key, size_t size, enum op_allocator allocator);
void op_sample_pages(unsigned long pfn, unsigned int order, gfp_t flags);
/* If @is_late, the memory has been given out again, and so was freed where no probe saw it. */
void op_free_sample(unsigned long key, bool is_late);

static __always_inline void op_note_free(unsigned long key, bool is_late)
{
	if (unlikely(op_live_candidates(key)))
		op_free_sample(key, is_late);
}

static __always_inline void op_note_free_pages(unsigned long pfn, unsigned int order, bool is_late)
{
	unsigned long end = pfn + (1UL << order);

	for (; pfn < end; pfn++)
		op_note_free(op_page_key(pfn), is_late);
}

static __always_inline bool op_may_be_sampled(size_t size)
{
	return size >= op_memory.step || this_cpu_sub_return(op_bytes_to_sample, size) < 0;
}

static __always_inline void op_note_object(unsigned long key, size_t size,
					   enum op_allocator allocator)
{
	op_note_free(key, true);
	if (unlikely(op_may_be_sampled(size)))
		op_sample_object(key, size, allocator);
}

static __always_inline void op_note_pages(struct page *page, unsigned int order, gfp_t flags)
{
	op_note_free_pages(page_to_pfn(page), order, true);
	if (unlikely(op_may_be_sampled(PAGE_SIZE << order)))
		op_sample_pages(page_to_pfn(page), order, flags);
}

#endif
