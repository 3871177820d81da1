/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes what the rings hold into the event buffer, in the version that the reader asked for. */
#ifndef OP_ENCODER_H
#define OP_ENCODER_H

#include "kmod/stream/cpu_buffer.h"

/* The state of one drain. The caller sets @next and @end, and zeroes the rest. */
struct op_encoder {
	u64 *next;
	u64 *end;
	/* If set, a ring's records go here, and @next only counts them. Only for version 2. */
	char __user *to_reader;
	int cpu; /* whose ring is being drained */

	/* Only for the word stream: what the reader has been told since the batch of @cpu began. */
	bool in_batch;
	int in_kernel; /* 1 or 0, or -1 if the reader has not been told */
	bool have_cookie;
	u64 cookie;
	const struct op_sample_record *previous; /* the last sample sent, still in the ring */
};

/*
 * The writers of one stream format. They never write part of a record.
 *
 * Context of all: process, under the stream's mutex.
 */
struct op_encoding {
	/* Before these three, the caller makes sure that there is room for OP_MAX_NEWS_WORDS. */
	void (*module)(struct op_encoder *encoder, u32 epoch);
	/* Version 0 tells of neither images nor losses, and leaves these two NULL. */
	void (*image)(struct op_encoder *encoder, const struct op_image_record *record);
	void (*loss)(struct op_encoder *encoder, enum op_loss cause, u64 samples);
	/*
	 * Encodes the samples from the ring's tail up to @end, for as long as they fit. Returns the
	 * position of the first record that is left out, or @end.
	 */
	unsigned long (*samples)(struct op_encoder *encoder, const struct op_ring *ring,
				 unsigned long end);
};

/* The most words that the report of a module change, an image or a loss can take. */
#define OP_MAX_NEWS_WORDS 8

extern const struct op_encoding op_word_encoding; /* version 0 */
extern const struct op_encoding op_record_encoding; /* version 2 */

static inline bool op_encoder_has_room(const struct op_encoder *encoder, unsigned int words)
{
	return encoder->end - encoder->next >= words;
}

/* Makes the losses and samples that follow belong to @cpu. */
static inline void op_encoder_select_cpu(struct op_encoder *encoder, int cpu)
{
	encoder->cpu = cpu;
	encoder->in_batch = false;
}

#endif
