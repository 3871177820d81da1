/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One sample in a per-CPU ring. It depends on no other record, so a loss cannot mislead. */
#ifndef OP_RECORD_H
#define OP_RECORD_H

#include <oprofile/stream.h>

struct op_record {
	u8 counter;
	u8 flags; /* enum op_context and OP_SAMPLE_* */
	u8 nr_kernel;
	u8 nr_user;
	u32 epoch;
	u32 tid;
	u32 tgid;
	u64 executable;
	u64 time;
	u64 comm[OP_COMM_SIZE / sizeof(u64)];
	/* Innermost first: nr_kernel addresses, then nr_user pairs of cookie and offset. */
	u64 frames[];
};

/* In flags, and not passed on: stacks were on when the sample was taken. */
#define OP_RECORD_TRACED 0x80

#define OP_RECORD_HEADER_WORDS (sizeof(struct op_record) / sizeof(u64))
#define OP_RECORD_MAX_WORDS (OP_RECORD_HEADER_WORDS + 2UL * (OP_MAX_DEPTH + 1))

/* Context: NMI. */
static inline unsigned int op_record_words(const struct op_record *record)
{
	return OP_RECORD_HEADER_WORDS + record->nr_kernel + 2 * record->nr_user;
}

#endif
