// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/repeats.h"

struct op_repeat *op_repeats_store(struct op_repeats *repeats, const struct op_memo *memo,
				   u32 *slot, const struct op_sample_record *record)
{
	u32 length = record->header.size / sizeof(u64);

	if (repeats->round != memo->round || repeats->used + length > OP_REPEAT_WORDS) {
		memset(repeats->slots, 0, sizeof(repeats->slots));
		repeats->round = memo->round;
		repeats->used = 1;
	}
	*slot = repeats->used;
	repeats->used += length;
	return memcpy(&repeats->words[*slot], record, record->header.size);
}
