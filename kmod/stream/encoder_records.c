// SPDX-License-Identifier: GPL-2.0-or-later
/* Version 2 of the stream. The rings' records are copied as they are. */
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "kmod/stream/encoder.h"

static void put(struct op_encoder *encoder, const void *records, unsigned long size)
{
	memcpy(encoder->next, records, size);
	encoder->next += size / sizeof(u64);
}

static void encode_module(struct op_encoder *encoder, u32 epoch)
{
	struct op_module_record record = {
		.header = OP_RECORD_HEADER(OP_RECORD_MODULE, record),
		.epoch = epoch,
	};

	put(encoder, &record, sizeof(record));
}

static void encode_image(struct op_encoder *encoder, const struct op_image_record *record)
{
	put(encoder, record, sizeof(*record));
}

static void encode_loss(struct op_encoder *encoder, enum op_loss cause, u64 samples)
{
	struct op_loss_record record = {
		.header = OP_RECORD_HEADER(OP_RECORD_LOSS, record),
		.cause = cause,
		.cpu = encoder->cpu,
		.samples = samples,
	};

	put(encoder, &record, sizeof(record));
}

/*
 * Returns the length in words of the whole records that follow each other in memory from @position
 * on. The result is at most @limit.
 */
static unsigned long measure_run(const struct op_ring *ring, unsigned long position,
				 unsigned long limit)
{
	/* The record that reaches the end of the ring runs on, and the next is near its start. */
	unsigned long until_wrap = min(ring->mask + 1 - (position & ring->mask), limit);
	const u64 *first = op_ring_record(ring, position);
	unsigned long words = 0;

	while (words < until_wrap) {
		unsigned long next = words + op_record_words((const void *)&first[words]);

		if (next > limit)
			break;
		words = next;
	}
	return words;
}

/* Returns false if the reader's memory cannot be written. */
static bool put_run(struct op_encoder *encoder, const void *records, unsigned long words)
{
	if (!encoder->to_reader) {
		put(encoder, records, words * sizeof(u64));
		return true;
	}
	if (copy_to_user(encoder->to_reader, records, words * sizeof(u64)))
		return false;
	encoder->to_reader += words * sizeof(u64);
	encoder->next += words;
	return true;
}

static unsigned long encode_samples(struct op_encoder *encoder, const struct op_ring *ring,
				    unsigned long end)
{
	unsigned long position = ring->tail;

	for (;;) {
		unsigned long room = encoder->end - encoder->next;
		unsigned long words = end - position;

		/* Records need to be measured only where they may have to be parted. */
		if (words > room || (position & ring->mask) + words > ring->mask + 1)
			words = measure_run(ring, position, min(words, room));
		if (!words || !put_run(encoder, op_ring_record(ring, position), words))
			return position;
		position += words;
	}
}

const struct op_encoding op_record_encoding = {
	.module = encode_module,
	.image = encode_image,
	.loss = encode_loss,
	.samples = encode_samples,
};
