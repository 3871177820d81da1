/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_MAPPING_H
#define OP_MAPPING_H

#include <linux/mm_types.h>

struct op_cookie;

struct op_place {
	u64 cookie;
	u64 offset;
};

/* What the sampled code allows a sample to do with mmap_lock. */
enum op_mmap_locking {
	OP_UNLOCK_AT_ONCE,
	OP_UNLOCK_LATER,
	OP_NEVER_LOCK,
};

struct op_mapping {
	unsigned long start, size;
	struct op_place first;
	const struct inode *inode; /* or NULL; valid for as long as the address space's sequence */
	struct op_cookie *cookie; /* the last that it had, or NULL */
};

/* The executable mappings of one address space that samples have found. */
struct op_space {
	u64 id;
	unsigned int sequence;
	unsigned int found;
	struct op_cookie *executable; /* the last that it had, or NULL */
	struct op_mapping mappings[6];
};

/* Zeroed at first. Each CPU has one for each level of nesting, so it has a single user. */
struct op_mapping_cache {
	struct op_space spaces[8];
};

/* A view of the current task's address space, for the length of one sample. */
struct op_mappings {
	struct mm_struct *mm;
	enum {
		OP_MMAP_LOCK_UNTRIED,
		OP_MMAP_LOCK_HELD,
		OP_MMAP_LOCK_BUSY
	} lock;
	bool unlock_later;
	bool name_vdso;
	struct op_space *space;

	/* The mapping of the last address, which most callers share. */
	unsigned long start, size;
	struct op_place first;
};

bool op_mappings_begin(struct op_mappings *mappings, struct op_mapping_cache *cache,
		       enum op_mmap_locking locking, bool name_vdso, u64 *executable);
void op_mappings_unlock(struct op_mappings *mappings);
bool op_mappings_search(struct op_mappings *mappings, unsigned long address, bool is_pc,
			struct op_place *ret);
void op_mappings_init(void);
void op_mappings_sync(void);

/* Context: NMI. */
static inline void op_mappings_end(struct op_mappings *mappings)
{
	if (mappings->lock == OP_MMAP_LOCK_HELD)
		op_mappings_unlock(mappings);
}

/* Returns false unless @address is known to be in executable memory. Context: NMI. */
static __always_inline bool op_mappings_resolve(struct op_mappings *mappings, unsigned long address,
						bool is_pc, struct op_place *ret)
{
	if (address - mappings->start >= mappings->size)
		return op_mappings_search(mappings, address, is_pc, ret);
	ret->cookie = mappings->first.cookie;
	ret->offset = mappings->first.offset + address - mappings->start;
	return true;
}

#endif
