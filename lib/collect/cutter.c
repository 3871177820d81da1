// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/cutter.h"

/* Whether another sample with the same address and meaning could be in other code. */
static bool may_change(const struct op_image *image)
{
	return image->process || image->row.kind == OP_IMAGE_KERNEL_DYNAMIC;
}

u32 *op_cutter_resolve(struct op_cutter *cutter, u64 meaning, const void *addresses, u32 count,
		       u32 *pieces)
{
	struct op_collector *collector = cutter->collector;
	struct op_frame frames[OP_PIECE_FRAMES];
	bool will_hold = true;
	u32 found;

	for (found = 0; found < count; found++) {
		/* A return address may lie past the end of the function that made the call. */
		u64 address = op_word_at(addresses, found * sizeof(u64)) -
			(found || !(meaning & OP_MEANING_PC));

		frames[found] = cutter->resolve(cutter, meaning, address);
		if (!frames[found].image)
			break;
		will_hold &= !may_change(frames[found].image);
	}
	cutter->unused += count - found;
	if (!found)
		return pieces;
	*pieces = op_collector_piece(collector, frames, found);
	if (*pieces == OP_NONE)
		collector->records[OP_LOG_SAMPLES].no_memory = true;
	else if (will_hold && found == count)
		op_memo_store(cutter->memo,
			      op_memo_fingerprint(cutter->memo, meaning | count, addresses, count),
			      *pieces);
	return pieces + 1;
}

static _noinline_ u32 *resolve_and_go_on(struct op_cutter *cutter, u64 meaning, const char *at,
					 u32 length, u32 count, u32 *pieces)
{
	u32 unused = cutter->unused;

	pieces = op_cutter_resolve(cutter, meaning, at, length, pieces);
	if (cutter->unused != unused)
		cutter->unused += count - length;
	else if (count > length)
		return op_cutter_add_many(cutter, meaning & ~OP_MEANING_PC,
					  at + length * sizeof(u64), count - length, pieces);
	return pieces;
}

u32 *op_cutter_add_many(struct op_cutter *cutter, u64 meaning, const void *addresses, u32 count,
			u32 *pieces)
{
	u32 length = op_first_piece_length(count);
	struct op_memo *memo = cutter->memo;
	const char *at = addresses;
	struct op_fingerprint print = op_memo_fingerprint(memo, meaning | length, at, length);

	for (;;) {
		const u32 *known = op_memo_find(memo, print);

		if (!known)
			return resolve_and_go_on(cutter, meaning, at, length, count, pieces);
		*pieces++ = *known;
		count -= length;
		if (!count)
			return pieces;
		at += length * sizeof(u64);
		meaning &= ~OP_MEANING_PC;
		length = OP_PIECE_FRAMES;
		print = op_memo_fingerprint(memo, meaning | length, at, length);
	}
}
