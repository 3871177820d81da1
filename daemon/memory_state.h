/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What memory.c keeps between records. A zeroed one is empty. */
#ifndef OP_DAEMON_MEMORY_STATE_H
#define OP_DAEMON_MEMORY_STATE_H

#include "daemon/allocators.h"

struct op_memory_watch {
	struct op_allocators allocators;
	struct op_table sites; /* those that have live memory, and some that had */
	u32 sites_after_pruning;
	/* Frees whose site is not known yet. Those before @stale_frees have waited for a read. */
	OP_ARRAY(struct op_allocation) early_frees;
	size_t stale_frees;
	u64 meminfo[OP_NR_MEMORY_KINDS]; /* just before the start */
	bool has_meminfo;
	u64 concluded_ns; /* the module's enabled time when the survivors were last fetched */
};

#endif
