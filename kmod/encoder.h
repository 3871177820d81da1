/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_ENCODER_H
#define OP_ENCODER_H

#include "cpu_buffer.h"

/* Writes one batch. The state is what the reader has been told in it so far. */
struct op_encoder {
	u64 *next;
	u64 *end;
	bool extended;
	int cpu;

	bool in_batch;
	int in_kernel; /* or -1 */
	bool have_cookie;
	u64 cookie;
	const struct op_record *previous; /* still in the ring */
};

void op_encoder_select_cpu(struct op_encoder *encoder, int cpu);
bool op_encode_code(struct op_encoder *encoder, enum op_code code, const u64 *arguments,
		    unsigned int count);
bool op_encode_loss(struct op_encoder *encoder, enum op_loss cause, u64 samples);
unsigned long op_encode_ring(struct op_encoder *encoder, const struct op_ring *ring,
			     unsigned long end);

static inline bool op_encoder_has_room(const struct op_encoder *encoder, unsigned int words)
{
	return encoder->end - encoder->next >= words;
}

#endif
