// SPDX-License-Identifier: GPL-2.0-or-later
/* OProfile's stream, version 0: codes that change a state, and addresses. */
#include <linux/kernel.h>

#include "kmod/stream/encoder.h"

/* The codes that may precede a sample, and what each of its frames may take. */
#define MAX_PREAMBLE_WORDS 32
#define MAX_FRAME_WORDS 5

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

static void begin_batch(struct op_encoder *encoder)
{
	encoder->next = put_code(encoder->next, OP_CODE_CPU, encoder->cpu);
	encoder->in_batch = true;
	encoder->in_kernel = -1;
	encoder->have_cookie = false;
	encoder->previous = NULL;
}

static void encode_module(struct op_encoder *encoder, u32 epoch)
{
	encoder->next = put(encoder->next, OP_ESCAPE, OP_CODE_MODULE);
}

static u64 *put_mode(struct op_encoder *encoder, u64 *out, bool in_kernel)
{
	if (encoder->in_kernel == in_kernel)
		return out;
	encoder->in_kernel = in_kernel;
	return put(out, OP_ESCAPE, in_kernel ? OP_CODE_KERNEL_ENTER : OP_CODE_KERNEL_EXIT);
}

static u64 *put_task(const struct op_encoder *encoder, u64 *out,
		     const struct op_sample_record *record)
{
	const struct op_sample_record *previous = encoder->previous;

	if (!previous || previous->tid != record->tid || previous->tgid != record->tgid ||
	    previous->executable != record->executable) {
		out = put_code(out, OP_CODE_TASK, record->tid);
		*out++ = record->executable;
		out = put_code(out, OP_CODE_TGID, record->tgid);
	}
	return out;
}

static u64 *put_user_frames(struct op_encoder *encoder, u64 *out,
			    const struct op_sample_record *record)
{
	const u64 *group = &record->frames[record->nr_kernel];
	unsigned int i, frame;

	for (i = 0; i < record->nr_groups; i++, group += 1 + OP_GROUP_COUNT(*group)) {
		u64 cookie = OP_GROUP_COOKIE(*group);

		if (cookie == OP_COOKIE_INVALID)
			break;
		if (!encoder->have_cookie || encoder->cookie != cookie)
			out = put_code(out, OP_CODE_COOKIE, cookie);
		encoder->have_cookie = true;
		encoder->cookie = cookie;
		for (frame = 1; frame <= OP_GROUP_COUNT(*group); frame++)
			out = put(out, group[frame], 0);
	}
	return out;
}

static u64 *put_frames(struct op_encoder *encoder, u64 *out, const struct op_sample_record *record)
{
	const u64 *frame = record->frames, *user = frame + record->nr_kernel;
	u64 *first = out;

	/* In this version, a kernel sample has kernel frames only. */
	if (record->nr_kernel) {
		for (; frame < user; frame++)
			out = put(out, *frame, 0);
	} else {
		out = put_user_frames(encoder, out, record);
		if (first[0] == OP_ESCAPE)
			first += 3; /* skip the OP_CODE_COOKIE before the first pair */
	}
	/* Only the pair of the sampled instruction carries the counter's number. */
	first[1] = record->counter;
	return out;
}

static bool encode_record(struct op_encoder *encoder, const struct op_sample_record *record)
{
	unsigned int words = op_record_words(&record->header) - OP_RECORD_HEADER_WORDS;
	/* A record may have unused words at its end. */
	unsigned int frames = min(words - record->nr_groups, OP_MAX_DEPTH + 1U);
	u64 *out;

	BUILD_BUG_ON(MAX_PREAMBLE_WORDS + (OP_MAX_DEPTH + 1) * MAX_FRAME_WORDS >
		     OP_MAX_SAMPLE_WORDS);
	if (!record->nr_kernel && OP_GROUP_COOKIE(record->frames[0]) == OP_COOKIE_INVALID)
		return true;
	if (!op_encoder_has_room(encoder, MAX_PREAMBLE_WORDS + frames * MAX_FRAME_WORDS))
		return false;
	/* Only a new batch ends a trace, so a batch cannot mix samples with and without stacks. */
	if (!encoder->in_batch ||
	    (encoder->previous && ((encoder->previous->flags ^ record->flags) & OP_SAMPLE_TRACED)))
		begin_batch(encoder);
	out = encoder->next;
	if (record->flags & OP_SAMPLE_TRACED)
		out = put(out, OP_ESCAPE, OP_CODE_TRACE_BEGIN);
	out = put_mode(encoder, out, record->nr_kernel);
	out = put_task(encoder, out, record);
	encoder->next = put_frames(encoder, out, record);
	encoder->previous = record;
	return true;
}

static unsigned long encode_samples(struct op_encoder *encoder, const struct op_ring *ring,
				    unsigned long end)
{
	unsigned long position = ring->tail;

	while (position != end) {
		const struct op_sample_record *record = op_ring_record(ring, position);

		if (!encode_record(encoder, record))
			break;
		position += op_record_words(&record->header);
	}
	return position;
}

const struct op_encoding op_word_encoding = {
	.module = encode_module,
	.samples = encode_samples,
};
