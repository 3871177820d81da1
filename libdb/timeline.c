// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/timeline.h"

/* Seven bits to a byte, lowest first. The top bit says that another byte follows. */
static void put_number(struct op_timeline_cursor *cursor, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*cursor->at++ = (u8)value | 0x80;
	*cursor->at++ = (u8)value;
}

static bool get_number(struct op_timeline_cursor *cursor, u64 *ret)
{
	*ret = 0;
	for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		*ret |= (u64)(*cursor->at & 0x7f) << shift;
		if (!(*cursor->at++ & 0x80))
			return true;
	}
	return false;
}

/* 0, -1, 1, -2 and so on become 0, 1, 2, 3, so that a small difference takes few bytes. */
static u64 fold_sign(s64 value)
{
	return value < 0 ? ~((u64)value << 1) : (u64)value << 1;
}

static s64 unfold_sign(u64 value)
{
	return (s64)(value & 1 ? ~(value >> 1) : value >> 1);
}

void op_timeline_pack(struct op_timeline_cursor *cursor, const struct op_time_row *time)
{
	s64 ticks = time->time_ns / cursor->tick_ns;
	bool has_weight = time->weight != 1;

	put_number(cursor, fold_sign(ticks - cursor->ticks));
	put_number(cursor, fold_sign(time->sample - cursor->highest_sample) << 1 | has_weight);
	if (has_weight)
		put_number(cursor, time->weight);
	cursor->ticks = ticks;
	cursor->highest_sample = MAX(cursor->highest_sample, time->sample);
}

bool op_timeline_unpack(struct op_timeline_cursor *cursor, struct op_time_row *ret)
{
	u64 ticks, sample;

	ret->weight = 1;
	if (!get_number(cursor, &ticks) || !get_number(cursor, &sample) ||
	    ((sample & 1) && !get_number(cursor, &ret->weight)))
		return false;
	if (__builtin_add_overflow(cursor->ticks, unfold_sign(ticks), &cursor->ticks) ||
	    __builtin_mul_overflow(cursor->ticks, cursor->tick_ns, &ret->time_ns) ||
	    __builtin_add_overflow(cursor->highest_sample, unfold_sign(sample >> 1), &ret->sample))
		return false;
	cursor->highest_sample = MAX(cursor->highest_sample, ret->sample);
	return true;
}
