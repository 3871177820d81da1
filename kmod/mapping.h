/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_MAPPING_H
#define OP_MAPPING_H

#include <linux/mm_types.h>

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
	unsigned long start, end;
	struct op_place first;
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
	/* Most stacks go back and forth between a program and its C library. */
	struct op_mapping latest, earlier;
};

bool op_mappings_begin(struct op_mappings *mappings, enum op_mmap_locking locking, bool name_vdso);
void op_mappings_end(struct op_mappings *mappings);
u64 op_mappings_executable(struct op_mappings *mappings);
bool op_mappings_resolve(struct op_mappings *mappings, unsigned long address, bool is_pc,
			 struct op_place *ret);
void op_mappings_init(void);
void op_mappings_sync(void);

#endif
