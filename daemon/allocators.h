/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells by an allocation's stack what kind of memory it is, and who has asked for it. */
#ifndef OP_DAEMON_ALLOCATORS_H
#define OP_DAEMON_ALLOCATORS_H

#include <oprofile/memory.h>

#include "lib/collect/sample.h"

/* A zeroed one is empty. It remembers the answers about names and caches. */
struct op_allocators {
	struct op_table roles;
	struct op_table caches;
};

struct op_memory_class {
	/* OP_NR_MEMORY_KINDS for what an allocator takes for itself, such as the pages of slabs. */
	enum op_memory_kind kind;
	const char *cache; /* from @strings, or NULL without memory */
	u32 own_frames; /* how many at the start of the stack are the probe's and the allocators' */
};

struct op_memory_class op_allocators_classify(struct op_allocators *allocators,
					      struct op_strings *strings,
					      const struct op_allocation_record *record,
					      const struct op_frame *frames, u32 count);
void op_allocators_deinit(struct op_allocators *allocators);

#endif
