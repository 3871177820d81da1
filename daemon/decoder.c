// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/decoder.h"

enum trace {
	NO_TRACE,
	TRACE_BEGUN,
	IN_TRACE
};

struct decoder {
	const struct op_decoder_handlers *handlers;
	void *context;
	struct op_error *error;

	bool in_batch;
	u64 cookie;
	bool in_kernel;
	enum trace trace;
	struct op_raw_sample sample; /* open while it has frames; its task lasts for the batch */
};

/* The number of words after each of the rare codes, plus one; 0 for any other. */
static const u8 code_lengths[] = {
	[OP_CODE_TASK] = 3,	   [OP_CODE_CPU] = 2,	  [OP_CODE_KERNEL_ENTER] = 1,
	[OP_CODE_KERNEL_EXIT] = 1, [OP_CODE_MODULE] = 1,  [OP_CODE_TGID] = 2,
	[OP_CODE_COMM] = 3,	   [OP_CODE_CONTEXT] = 2, [OP_CODE_LOSS] = 3,
	[OP_CODE_IMAGE] = 2,	   [OP_CODE_EPOCH] = 2,
};

static inline void finish_sample(struct decoder *decoder)
{
	if (!decoder->sample.nr_frames)
		return;
	if (!decoder->error)
		decoder->error = decoder->handlers->sample(decoder->context, &decoder->sample);
	decoder->sample.nr_frames = 0;
	decoder->sample.like_the_last = true;
}

/* What describes a sample comes before its first address, so it ends the one before. */
static struct op_raw_task *change_task(struct decoder *decoder)
{
	finish_sample(decoder);
	decoder->sample.like_the_last = false;
	return &decoder->sample.task;
}

/* Most of a stream without stacks: samples that differ from the open one in time and address. */
static const u64 *decode_similar_samples(struct decoder *decoder, const u64 *words, const u64 *last)
{
	struct op_raw_sample *sample = &decoder->sample;

	for (; last - words >= 4 && words[0] == OP_ESCAPE && words[1] == OP_CODE_TIME &&
	     words[3] != OP_ESCAPE && words[4] == sample->counter && !decoder->error;
	     words += 5) {
		decoder->error = decoder->handlers->sample(decoder->context, sample);
		sample->like_the_last = true;
		sample->task.time = words[2];
		sample->frames[0].address = words[3];
	}
	return words;
}

/* Returns the word after the addresses that start at @words, or NULL. */
static const u64 *decode_addresses(struct decoder *decoder, const u64 *words, const u64 *last)
{
	struct op_raw_sample *sample = &decoder->sample;
	struct op_raw_frame *frame;
	size_t room;

	if (!decoder->in_batch)
		return NULL;
	if (decoder->trace != IN_TRACE || !sample->nr_frames) {
		finish_sample(decoder);
		sample->like_the_last &= sample->counter == words[1];
		sample->counter = words[1];
		if (decoder->trace == TRACE_BEGUN)
			decoder->trace = IN_TRACE;
	}
	frame = sample->frames + sample->nr_frames;
	if (decoder->trace == NO_TRACE) {
		*frame = (struct op_raw_frame){ words[0], decoder->cookie, decoder->in_kernel };
		sample->nr_frames = 1;
		return decode_similar_samples(decoder, words + 2, last);
	}
	room = ARRAY_SIZE(sample->frames) - sample->nr_frames;
	if (!room)
		return NULL;
	if ((size_t)(last - words) > 2 * room)
		last = words + 2 * room;
	do {
		*frame++ = (struct op_raw_frame){ words[0], decoder->cookie, decoder->in_kernel };
		words += 2;
	} while (words < last && words[0] != OP_ESCAPE);
	sample->nr_frames = (u32)(frame - sample->frames);
	return words;
}

static void begin_batch(struct decoder *decoder, u32 cpu)
{
	*change_task(decoder) = (struct op_raw_task){ .cpu = cpu };
	decoder->in_batch = true;
	decoder->cookie = OP_COOKIE_INVALID;
	decoder->trace = NO_TRACE;
}

static bool decode_rare_code(struct decoder *decoder, enum op_code code, const u64 *arguments)
{
	switch (code) {
	case OP_CODE_TASK:
		change_task(decoder)->tid = (u32)arguments[0];
		decoder->sample.task.executable = arguments[1];
		break;
	case OP_CODE_CPU:
		begin_batch(decoder, (u32)arguments[0]);
		break;
	case OP_CODE_KERNEL_ENTER:
	case OP_CODE_KERNEL_EXIT:
		decoder->in_kernel = code == OP_CODE_KERNEL_ENTER;
		break;
	case OP_CODE_MODULE:
		decoder->error = decoder->handlers->module(decoder->context);
		break;
	case OP_CODE_TGID:
		change_task(decoder)->tgid = (u32)arguments[0];
		break;
	case OP_CODE_COMM:
		memcpy(change_task(decoder)->comm, arguments, OP_COMM_SIZE);
		break;
	case OP_CODE_CONTEXT:
		change_task(decoder)->flags = (u32)arguments[0];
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
		change_task(decoder)->epoch = arguments[0];
		break;
	default:
		return false;
	}
	return true;
}

/* Returns the word after what starts at @words, or NULL. That is before @last, the last word. */
static const u64 *decode_next(struct decoder *decoder, const u64 *words, const u64 *last)
{
	size_t length;

	if (words[0] != OP_ESCAPE)
		return decode_addresses(decoder, words, last);
	if (words[1] == OP_CODE_TIME && words + 1 < last) {
		finish_sample(decoder);
		decoder->sample.task.time = words[2];
		return words + 3;
	}
	if (words[1] == OP_CODE_COOKIE && words + 1 < last) {
		decoder->cookie = words[2];
		return words + 3;
	}
	if (words[1] == OP_CODE_TRACE_BEGIN) {
		decoder->trace = TRACE_BEGUN;
		return words + 2;
	}
	length = words[1] < ARRAY_SIZE(code_lengths) ? code_lengths[words[1]] : 0;
	if (!length || length > (size_t)(last - words) ||
	    !decode_rare_code(decoder, words[1], words + 2))
		return NULL;
	return words + 1 + length;
}

static const u64 *skip_to_next_batch(struct decoder *decoder, const u64 *bad, const u64 *last)
{
	const u64 *at = bad + 1;

	decoder->handlers->malformed(decoder->context);
	decoder->in_batch = false;
	while (at < last && !(at[0] == OP_ESCAPE && at[1] == OP_CODE_CPU))
		at++;
	return at < last ? at : last + 1;
}

struct op_error *op_decode(const u64 *words, size_t count,
			   const struct op_decoder_handlers *handlers, void *context)
{
	struct decoder decoder = { .handlers = handlers, .context = context };
	const u64 *last;

	if (!count)
		return NULL;
	for (last = words + count - 1; words < last && !decoder.error;)
		words = decode_next(&decoder, words, last) ?:
			skip_to_next_batch(&decoder, words, last);
	if (words == last && !decoder.error)
		handlers->malformed(context);
	finish_sample(&decoder);
	return decoder.error;
}
