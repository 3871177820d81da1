/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Cuts the raw addresses of a stack into pieces, and gives their numbers. The source is asked what
 * the addresses mean only for a piece that the memo does not have.
 */
#ifndef OP_COLLECT_CUTTER_H
#define OP_COLLECT_CUTTER_H

#include "lib/collect/collector.h"

/*
 * A "meaning" says how to read some addresses. Above these bits is a number of the source's, which
 * must change whenever the same addresses come to lie in another file or module.
 */
#define OP_MEANING_SHIFT 8
#define OP_MEANING_KERNEL 0x40
#define OP_MEANING_PC 0x20 /* the first address is an instruction's, and no return address */

_Static_assert(OP_PIECE_FRAMES < OP_MEANING_PC, "the cutter adds a piece's length to its meaning");

struct op_cutter {
	struct op_collector *collector;
	struct op_memo *memo; /* the collector's */
	/* A frame without an image ends the stack. */
	struct op_frame (*resolve)(struct op_cutter *cutter, u64 meaning, u64 address);
	u32 unused; /* how many addresses were left out where the stack ended; or 0 */
};

/*
 * These three store the numbers of the pieces of @count addresses, innermost first, and return
 * their end. There must be at least one address. A lack of memory shows in the collector's samples.
 *
 * The first is for a piece that the memo lacks, and only the others call it.
 */
u32 *op_cutter_resolve(struct op_cutter *cutter, u64 meaning, const void *addresses, u32 count,
		       u32 *pieces);
u32 *op_cutter_add_many(struct op_cutter *cutter, u64 meaning, const void *addresses, u32 count,
			u32 *pieces);

static _always_inline_ u32 *op_cutter_add(struct op_cutter *cutter, u64 meaning,
					  const void *addresses, u32 count, u32 *pieces)
{
	const u32 *known;

	/* Without stacks, there is never more than one. */
	if (count > 1)
		return op_cutter_add_many(cutter, meaning, addresses, count, pieces);
	known = op_memo_find(cutter->memo,
			     op_memo_fingerprint(cutter->memo, meaning | 1, addresses, 1));
	if (!known)
		return op_cutter_resolve(cutter, meaning, addresses, 1, pieces);
	*pieces = *known;
	return pieces + 1;
}

#endif
