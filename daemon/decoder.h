/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the words of one read into samples. It trusts nothing in them, and keeps no state. */
#ifndef OP_DAEMON_DECODER_H
#define OP_DAEMON_DECODER_H

#include <oprofile/stream.h>

#include "lib/base/error.h"

struct op_raw_frame {
	u64 address;
	u64 cookie; /* of a user frame */
	bool in_kernel;
};

struct op_raw_task {
	u32 cpu;
	u32 flags;
	u32 tid;
	u32 tgid;
	u64 executable;
	u64 epoch;
	u64 time;
	char comm[OP_COMM_SIZE];
};

struct op_raw_sample {
	struct op_raw_task task;
	u64 counter;
	bool like_the_last; /* of the above, only the time differs from the sample before */
	u32 nr_frames;
	struct op_raw_frame frames[OP_MAX_DEPTH + 1];
};

/* An error from any of these ends the decoding. */
struct op_decoder_handlers {
	struct op_error *(*sample)(void *context, const struct op_raw_sample *sample);
	struct op_error *(*image)(void *context, u64 cookie);
	struct op_error *(*module)(void *context);
	void (*loss)(void *context, enum op_loss cause, u64 samples);
	/* The words up to the next batch make no sense, and are skipped. */
	void (*malformed)(void *context);
};

struct op_error *op_decode(const u64 *words, size_t count,
			   const struct op_decoder_handlers *handlers, void *context);

#endif
