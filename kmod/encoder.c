// SPDX-License-Identifier: GPL-2.0-or-later
/* Ring records become the word stream. Whatever does not fit whole is not written. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "encoder.h"

/* The codes that may precede a sample, and what each of its frames may take. */
#define MAX_PREAMBLE_WORDS 32
#define MAX_FRAME_WORDS 5

static void put(struct op_encoder *encoder, u64 first, u64 second)
{
	encoder->next[0] = first;
	encoder->next[1] = second;
	encoder->next += 2;
}

static void put_code(struct op_encoder *encoder, enum op_code code, u64 argument)
{
	put(encoder, OP_ESCAPE, code);
	*encoder->next++ = argument;
}

void op_encoder_select_cpu(struct op_encoder *encoder, int cpu)
{
	encoder->cpu = cpu;
	encoder->in_batch = false;
}

static void begin_batch(struct op_encoder *encoder)
{
	put_code(encoder, OP_CODE_CPU, encoder->cpu);
	encoder->in_batch = true;
	encoder->in_kernel = -1;
	encoder->have_cookie = false;
	encoder->previous = NULL;
}

bool op_encode_code(struct op_encoder *encoder, enum op_code code, const u64 *arguments,
		    unsigned int count)
{
	if (!op_encoder_has_room(encoder, 2 + count))
		return false;
	put(encoder, OP_ESCAPE, code);
	while (count--)
		*encoder->next++ = *arguments++;
	return true;
}

bool op_encode_loss(struct op_encoder *encoder, enum op_loss cause, u64 samples)
{
	const u64 arguments[] = { cause, samples };

	if (!op_encoder_has_room(encoder, MAX_PREAMBLE_WORDS))
		return false;
	if (!encoder->in_batch)
		begin_batch(encoder);
	return op_encode_code(encoder, OP_CODE_LOSS, arguments, ARRAY_SIZE(arguments));
}

static void put_mode(struct op_encoder *encoder, bool in_kernel)
{
	if (encoder->in_kernel != in_kernel)
		put(encoder, OP_ESCAPE, in_kernel ? OP_CODE_KERNEL_ENTER : OP_CODE_KERNEL_EXIT);
	encoder->in_kernel = in_kernel;
}

static void put_task(struct op_encoder *encoder, const struct op_record *record)
{
	const struct op_record *previous = encoder->previous;

	if (!previous || previous->tid != record->tid || previous->tgid != record->tgid ||
	    previous->executable != record->executable) {
		put_code(encoder, OP_CODE_TASK, record->tid);
		*encoder->next++ = record->executable;
		put_code(encoder, OP_CODE_TGID, record->tgid);
	}
	if (!encoder->extended)
		return;
	if (!previous || previous->comm[0] != record->comm[0] ||
	    previous->comm[1] != record->comm[1]) {
		put_code(encoder, OP_CODE_COMM, record->comm[0]);
		*encoder->next++ = record->comm[1];
	}
	if (!previous || previous->flags != record->flags)
		put_code(encoder, OP_CODE_CONTEXT, record->flags & ~OP_RECORD_TRACED);
	if (!previous || previous->epoch != record->epoch)
		put_code(encoder, OP_CODE_EPOCH, record->epoch);
	put_code(encoder, OP_CODE_TIME, record->time);
}

static void put_frames(struct op_encoder *encoder, const struct op_record *record)
{
	const u64 *frame = record->frames;
	u64 counter = record->counter;
	unsigned int i;

	for (i = 0; i < record->nr_kernel; i++, counter = 0)
		put(encoder, *frame++, counter);
	/* In version 0, a kernel sample has kernel frames only. */
	if (record->nr_kernel && !encoder->extended)
		return;
	for (i = 0; i < record->nr_user; i++, frame += 2, counter = 0) {
		if (frame[0] == OP_COOKIE_INVALID && !encoder->extended)
			return;
		put_mode(encoder, false);
		if (!encoder->have_cookie || encoder->cookie != frame[0])
			put_code(encoder, OP_CODE_COOKIE, frame[0]);
		encoder->have_cookie = true;
		encoder->cookie = frame[0];
		put(encoder, frame[1], counter);
	}
}

bool op_encode_record(struct op_encoder *encoder, const struct op_record *record)
{
	unsigned int frames = record->nr_kernel + record->nr_user;

	BUILD_BUG_ON(MAX_PREAMBLE_WORDS + (OP_MAX_DEPTH + 1) * MAX_FRAME_WORDS >
		     OP_MAX_SAMPLE_WORDS);
	if (!encoder->extended && !record->nr_kernel && record->frames[0] == OP_COOKIE_INVALID)
		return true;
	if (!op_encoder_has_room(encoder, MAX_PREAMBLE_WORDS + frames * MAX_FRAME_WORDS))
		return false;
	/* Only a new batch ends a trace, so one batch has samples with stacks or without. */
	if (!encoder->in_batch ||
	    (encoder->previous && ((encoder->previous->flags ^ record->flags) & OP_RECORD_TRACED)))
		begin_batch(encoder);
	if (record->flags & OP_RECORD_TRACED)
		put(encoder, OP_ESCAPE, OP_CODE_TRACE_BEGIN);
	put_mode(encoder, record->nr_kernel);
	put_task(encoder, record);
	put_frames(encoder, record);
	encoder->previous = record;
	return true;
}
