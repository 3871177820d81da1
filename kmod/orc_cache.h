/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps of the ORC unwinder, remembered for return addresses that come up again. */
#ifndef OP_KMOD_ORC_CACHE_H
#define OP_KMOD_ORC_CACHE_H

#include <linux/types.h>

struct pt_regs;
struct unwind_state;

#ifdef CONFIG_UNWINDER_ORC
#define OP_ORC_TABLE_BITS 12
#define OP_ORC_TABLE_WORDS (1UL << OP_ORC_TABLE_BITS)
#define OP_ORC_CACHE_WORDS (2 * OP_ORC_TABLE_WORDS)

bool op_orc_cache_start(struct unwind_state *state, struct pt_regs *regs);

u64 *op_orc_cache_walk(struct unwind_state *state, u64 *frames, const u64 *end);
#else
#define OP_ORC_CACHE_WORDS 0

/* Context: NMI. */
static inline bool op_orc_cache_start(struct unwind_state *state, struct pt_regs *regs)
{
	return false;
}

/* Context: NMI. */
static inline u64 *op_orc_cache_walk(struct unwind_state *state, u64 *frames, const u64 *end)
{
	return frames;
}
#endif

#endif
