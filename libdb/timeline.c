// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/timeline.h"

/* 0, -1, 1, -2 and so on become 0, 1, 2, 3, so that a small difference takes few bytes. */
static u64 fold_sign(s64 value)
{
	return value < 0 ? ~((u64)value << 1) : (u64)value << 1;
}

static s64 unfold_sign(u64 value)
{
	return (s64)(value & 1 ? ~(value >> 1) : value >> 1);
}

void op_timeline_pack(struct op_timeline_cursor *cursor, struct op_bytes *bytes,
		      const struct op_time_row *time)
{
	s64 ticks = time->time_ns / cursor->tick_ns;
	bool has_weight = time->weight != 1;

	op_bytes_add_number(bytes, fold_sign((s64)((u64)ticks - cursor->ticks)));
	op_bytes_add_number(bytes,
			    fold_sign(time->sample - cursor->highest_sample) << 1 | has_weight);
	if (has_weight)
		op_bytes_add_number(bytes, time->weight);
	cursor->ticks = ticks;
	cursor->highest_sample = MAX(cursor->highest_sample, time->sample);
}

bool op_timeline_unpack(struct op_timeline_cursor *cursor, struct op_cursor *bytes,
			struct op_time_row *ret)
{
	u64 ticks = op_cursor_unsigned(bytes), sample = op_cursor_unsigned(bytes);

	ret->weight = sample & 1 ? op_cursor_unsigned(bytes) : 1;
	if (bytes->has_overrun)
		return false;
	if (__builtin_add_overflow(cursor->ticks, unfold_sign(ticks), &cursor->ticks) ||
	    __builtin_mul_overflow(cursor->ticks, cursor->tick_ns, &ret->time_ns) ||
	    __builtin_add_overflow(cursor->highest_sample, unfold_sign(sample >> 1), &ret->sample))
		return false;
	cursor->highest_sample = MAX(cursor->highest_sample, ret->sample);
	return true;
}
