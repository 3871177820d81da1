// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/base/heap.h"
#include "lib/base/util.h"

/* Larger blocks get mappings of their own. This is the highest limit that glibc takes. */
#define MAX_BLOCK_IN_HEAP (32 << 20)
#define BLOCK_SIZE (MAX_BLOCK_IN_HEAP - (1 << 20))
#define NR_BLOCKS 8

/* All of this is advice, so a failure changes only the speed. */
void op_heap_expect_growth(void)
{
	void *blocks[NR_BLOCKS];
	struct rlimit limit;

	/* Unused room takes no memory, but it does count against this limit. */
	if (getrlimit(RLIMIT_AS, &limit) < 0 || limit.rlim_cur != RLIM_INFINITY)
		return;
	mallopt(M_MMAP_THRESHOLD, MAX_BLOCK_IN_HEAP);
	mallopt(M_TRIM_THRESHOLD, NR_BLOCKS * MAX_BLOCK_IN_HEAP);
	for (int i = 0; i < NR_BLOCKS; i++) {
		blocks[i] = aligned_alloc(sysconf(_SC_PAGESIZE), BLOCK_SIZE);
		if (blocks[i])
			madvise(blocks[i], BLOCK_SIZE, MADV_HUGEPAGE);
	}
	for (int i = 0; i < NR_BLOCKS; i++)
		free(blocks[i]);
}
