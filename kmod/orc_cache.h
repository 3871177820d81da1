/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps of the ORC unwinder, remembered for return addresses that come up again. */
#ifndef OP_KMOD_ORC_CACHE_H
#define OP_KMOD_ORC_CACHE_H

#include <linux/types.h>

struct unwind_state;

#ifdef CONFIG_UNWINDER_ORC
#define OP_ORC_CACHE_BITS 11
#define OP_ORC_CACHE_WORDS (1UL << OP_ORC_CACHE_BITS)

u64 *op_orc_cache_walk(struct unwind_state *state, u64 *frames, const u64 *end);
#else
#define OP_ORC_CACHE_WORDS 0

/* Context: NMI. */
static inline u64 *op_orc_cache_walk(struct unwind_state *state, u64 *frames, const u64 *end)
{
	return frames;
}
#endif

#endif
