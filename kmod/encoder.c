// SPDX-License-Identifier: GPL-2.0-or-later
/* Ring records become the word stream. Whatever does not fit whole is not written. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "encoder.h"

/* The codes that may precede a sample, and what each of its frames may take. */
#define MAX_PREAMBLE_WORDS 32
#define MAX_FRAME_WORDS 5
/* A time and an address. */
#define SIMILAR_SAMPLE_WORDS 5

static u64 *put(u64 *out, u64 first, u64 second)
{
	out[0] = first;
	out[1] = second;
	return out + 2;
}

static u64 *put_code(u64 *out, enum op_code code, u64 argument)
{
	out[2] = argument;
	return put(out, OP_ESCAPE, code) + 1;
}

void op_encoder_select_cpu(struct op_encoder *encoder, int cpu)
{
	encoder->cpu = cpu;
	encoder->in_batch = false;
}

static void begin_batch(struct op_encoder *encoder)
{
	encoder->next = put_code(encoder->next, OP_CODE_CPU, encoder->cpu);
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
	encoder->next = put(encoder->next, OP_ESCAPE, code);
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

static u64 *put_mode(struct op_encoder *encoder, u64 *out, bool in_kernel)
{
	if (encoder->in_kernel == in_kernel)
		return out;
	encoder->in_kernel = in_kernel;
	return put(out, OP_ESCAPE, in_kernel ? OP_CODE_KERNEL_ENTER : OP_CODE_KERNEL_EXIT);
}

static u64 *put_task(const struct op_encoder *encoder, u64 *out, const struct op_record *record)
{
	const struct op_record *previous = encoder->previous;

	if (!previous || previous->tid != record->tid || previous->tgid != record->tgid ||
	    previous->executable != record->executable) {
		out = put_code(out, OP_CODE_TASK, record->tid);
		*out++ = record->executable;
		out = put_code(out, OP_CODE_TGID, record->tgid);
	}
	if (!encoder->extended)
		return out;
	if (!previous || previous->comm[0] != record->comm[0] ||
	    previous->comm[1] != record->comm[1]) {
		out = put_code(out, OP_CODE_COMM, record->comm[0]);
		*out++ = record->comm[1];
	}
	if (!previous || previous->flags != record->flags)
		out = put_code(out, OP_CODE_CONTEXT, record->flags & ~OP_RECORD_TRACED);
	if (!previous || previous->epoch != record->epoch)
		out = put_code(out, OP_CODE_EPOCH, record->epoch);
	return put_code(out, OP_CODE_TIME, record->time);
}

static u64 *put_user_frames(struct op_encoder *encoder, u64 *out, const u64 *frame, const u64 *end)
{
	/* Any value that differs from the first frame's will do. */
	u64 cookie = encoder->have_cookie ? encoder->cookie : ~frame[0];

	out = put_mode(encoder, out, false);
	for (; frame < end; frame += 2) {
		if (unlikely(frame[0] != cookie)) {
			if (frame[0] == OP_COOKIE_INVALID && !encoder->extended)
				break;
			cookie = frame[0];
			out = put_code(out, OP_CODE_COOKIE, cookie);
		}
		out = put(out, frame[1], 0);
	}
	encoder->have_cookie = true;
	encoder->cookie = cookie;
	return out;
}

static u64 *put_frames(struct op_encoder *encoder, u64 *out, const struct op_record *record)
{
	const u64 *frame = record->frames, *user = frame + record->nr_kernel;
	u64 *first;

	if (record->nr_kernel) {
		for (first = out; frame < user; frame++)
			out = put(out, *frame, 0);
		/* In version 0, a kernel sample has kernel frames only. */
		if (record->nr_user && encoder->extended)
			out = put_user_frames(encoder, out, user, user + 2 * record->nr_user);
	} else {
		first = out;
		out = put_user_frames(encoder, out, user, user + 2 * record->nr_user);
		if (first[0] == OP_ESCAPE)
			first += 3; /* the code of its cookie */
	}
	first[1] = record->counter;
	return out;
}

static bool encode_record(struct op_encoder *encoder, const struct op_record *record)
{
	unsigned int frames = record->nr_kernel + record->nr_user;
	u64 *out;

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
	out = encoder->next;
	if (record->flags & OP_RECORD_TRACED)
		out = put(out, OP_ESCAPE, OP_CODE_TRACE_BEGIN);
	out = put_mode(encoder, out, record->nr_kernel);
	out = put_task(encoder, out, record);
	encoder->next = put_frames(encoder, out, record);
	encoder->previous = record;
	return true;
}

static bool differs_only_in_time_and_frames(const struct op_record *a, const struct op_record *b)
{
	return a->counter == b->counter && a->flags == b->flags && a->nr_kernel == b->nr_kernel &&
		a->nr_user == b->nr_user && a->epoch == b->epoch && a->tid == b->tid &&
		a->tgid == b->tgid && a->executable == b->executable && a->comm[0] == b->comm[0] &&
		a->comm[1] == b->comm[1];
}

/*
 * Most of a stream without stacks: samples that need no code but their time. Returns the position
 * of the first other record.
 */
static unsigned long encode_similar(struct op_encoder *encoder, const struct op_ring *ring,
				    unsigned long position, unsigned long end)
{
	const struct op_record *like = encoder->previous;
	const u64 *last_start = encoder->end - SIMILAR_SAMPLE_WORDS;
	unsigned int words = op_record_words(like), in_user = like->nr_user;
	u64 *out = encoder->next;

	for (; position != end && out <= last_start; position += words) {
		const struct op_record *record = op_ring_record(ring, position);

		if (!differs_only_in_time_and_frames(record, like) ||
		    (in_user && record->frames[0] != like->frames[0]))
			break;
		out = put_code(out, OP_CODE_TIME, record->time);
		out = put(out, record->frames[in_user], record->counter);
	}
	encoder->next = out;
	return position;
}

/* Returns the position of the first record that did not fit, or @end. */
unsigned long op_encode_ring(struct op_encoder *encoder, const struct op_ring *ring,
			     unsigned long end)
{
	unsigned long position = ring->tail;

	while (position != end) {
		const struct op_record *record = op_ring_record(ring, position);

		if (!encode_record(encoder, record))
			break;
		position += op_record_words(record);
		if (encoder->extended && !(record->flags & OP_RECORD_TRACED))
			position = encode_similar(encoder, ring, position, end);
	}
	return position;
}
