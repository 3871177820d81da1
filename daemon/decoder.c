// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/decoder.h"

enum trace {
	NO_TRACE,
	TRACE_BEGUN,
	IN_TRACE
};

struct decoder {
	const u64 *next;
	const u64 *end;
	const struct op_decoder_handlers *handlers;
	void *context;
	struct op_error *error;

	bool in_batch;
	struct op_raw_task task;
	u64 cookie;
	bool in_kernel;
	enum trace trace;
	struct op_raw_sample sample; /* open while it has frames */
};

/* The number of words after each code, plus one; 0 for an unknown code. */
static const u8 code_lengths[] = {
	[OP_CODE_TASK] = 3,	    [OP_CODE_CPU] = 2,	       [OP_CODE_COOKIE] = 2,
	[OP_CODE_KERNEL_ENTER] = 1, [OP_CODE_KERNEL_EXIT] = 1, [OP_CODE_MODULE] = 1,
	[OP_CODE_TGID] = 2,	    [OP_CODE_TRACE_BEGIN] = 1, [OP_CODE_TIME] = 2,
	[OP_CODE_COMM] = 3,	    [OP_CODE_CONTEXT] = 2,     [OP_CODE_LOSS] = 3,
	[OP_CODE_IMAGE] = 2,	    [OP_CODE_EPOCH] = 2,
};

static void finish_sample(struct decoder *decoder)
{
	if (decoder->sample.nr_frames && !decoder->error)
		decoder->error = decoder->handlers->sample(decoder->context, &decoder->sample);
	decoder->sample.nr_frames = 0;
}

static bool decode_address(struct decoder *decoder, u64 address, u64 counter)
{
	struct op_raw_sample *sample = &decoder->sample;

	if (!decoder->in_batch)
		return false;
	if (decoder->trace != IN_TRACE) {
		finish_sample(decoder);
		sample->task = decoder->task;
		sample->counter = counter;
		if (decoder->trace == TRACE_BEGUN)
			decoder->trace = IN_TRACE;
	}
	if (sample->nr_frames == ARRAY_SIZE(sample->frames))
		return false;
	sample->frames[sample->nr_frames++] =
		(struct op_raw_frame){ address, decoder->cookie, decoder->in_kernel };
	return true;
}

static void begin_batch(struct decoder *decoder, u32 cpu)
{
	finish_sample(decoder);
	decoder->in_batch = true;
	decoder->task = (struct op_raw_task){ .cpu = cpu };
	decoder->cookie = OP_COOKIE_INVALID;
	decoder->trace = NO_TRACE;
}

static bool decode_code(struct decoder *decoder, enum op_code code, const u64 *arguments)
{
	switch (code) {
	case OP_CODE_TASK:
		decoder->task.tid = (u32)arguments[0];
		decoder->task.executable = arguments[1];
		break;
	case OP_CODE_CPU:
		begin_batch(decoder, (u32)arguments[0]);
		break;
	case OP_CODE_COOKIE:
		decoder->cookie = arguments[0];
		break;
	case OP_CODE_KERNEL_ENTER:
	case OP_CODE_KERNEL_EXIT:
		decoder->in_kernel = code == OP_CODE_KERNEL_ENTER;
		break;
	case OP_CODE_MODULE:
		decoder->error = decoder->handlers->module(decoder->context);
		break;
	case OP_CODE_TGID:
		decoder->task.tgid = (u32)arguments[0];
		break;
	case OP_CODE_TRACE_BEGIN:
		decoder->trace = TRACE_BEGUN;
		break;
	case OP_CODE_TIME:
		decoder->task.time = arguments[0];
		break;
	case OP_CODE_COMM:
		memcpy(decoder->task.comm, arguments, OP_COMM_SIZE);
		break;
	case OP_CODE_CONTEXT:
		decoder->task.flags = (u32)arguments[0];
		break;
	case OP_CODE_LOSS:
		if (arguments[0] >= OP_NR_LOSSES)
			return false;
		decoder->handlers->loss(decoder->context, arguments[0], arguments[1]);
		break;
	case OP_CODE_IMAGE:
		decoder->error = decoder->handlers->image(decoder->context, arguments[0]);
		break;
	case OP_CODE_EPOCH:
		decoder->task.epoch = arguments[0];
		break;
	}
	return true;
}

static bool decode_next(struct decoder *decoder)
{
	const u64 *words = decoder->next;
	size_t left = decoder->end - words, length;

	if (left < 2)
		return false;
	if (words[0] != OP_ESCAPE) {
		decoder->next += 2;
		return decode_address(decoder, words[0], words[1]);
	}
	length = words[1] < ARRAY_SIZE(code_lengths) ? code_lengths[words[1]] : 0;
	if (!length || length >= left)
		return false;
	decoder->next += 1 + length;
	return decode_code(decoder, words[1], words + 2);
}

static void skip_to_next_batch(struct decoder *decoder, const u64 *bad)
{
	const u64 *at = bad + 1;

	decoder->handlers->malformed(decoder->context);
	decoder->in_batch = false;
	while (at < decoder->end &&
	       !(at[0] == OP_ESCAPE && at + 1 < decoder->end && at[1] == OP_CODE_CPU))
		at++;
	decoder->next = at;
}

struct op_error *op_decode(const u64 *words, size_t count,
			   const struct op_decoder_handlers *handlers, void *context)
{
	struct decoder decoder = {
		.next = words, .end = words + count, .handlers = handlers, .context = context
	};

	while (decoder.next < decoder.end && !decoder.error) {
		const u64 *at = decoder.next;

		if (!decode_next(&decoder))
			skip_to_next_batch(&decoder, at);
	}
	finish_sample(&decoder);
	return decoder.error;
}
