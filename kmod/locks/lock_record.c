// SPDX-License-Identifier: GPL-2.0-or-later
#include "kmod/locks/lock_record.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/record_push.h"
#include "kmod/unwind/unwind.h"

bool op_locks_are_active __read_mostly;
struct op_lock_space __percpu *op_lock_spaces __read_mostly;

void op_lock_write(struct op_lock_record *record, const struct op_sample_record *sample)
{
	const struct op_record_header *parts[] = { &record->header, sample ? &sample->header : NULL,
						   NULL };

	record->header = OP_RECORD_HEADER(OP_RECORD_LOCK, *record);
	op_record_push_here(parts);
}

void op_lock_write_with_stack(struct op_lock_space *space, struct op_lock_record *record)
{
	struct pt_regs regs = {};

	op_fetch_regs(&regs);
	op_sample_caller(&space->sample, &regs, record->time);
	op_lock_write(record, &space->sample);
}
