/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts samples some dozens at a time. In large tables, one sample waits for five cache misses,
 * one after another. A batch takes each of those steps for all of its samples, so their waits
 * overlap.
 */
#ifndef OP_COLLECT_BATCH_H
#define OP_COLLECT_BATCH_H

#include "lib/collect/recording.h"

#define OP_BATCH_SAMPLES 32
#define OP_BATCH_FRAMES (4 * (OP_MAX_DEPTH + 1))

struct op_batched_sample {
	struct op_sample sample;
	struct op_sample_detail detail;
	char comm[OP_COMM_SIZE];
	u32 first_frame;
	u32 nr_frames;
};

/* A zeroed one is empty. */
struct op_batch {
	u32 nr_samples;
	u32 nr_frames;
	struct op_batched_sample samples[OP_BATCH_SAMPLES];
	struct op_frame frames[OP_BATCH_FRAMES];
};

/*
 * Copies @sample, which has @frames in place of pieces, and no cause. A full batch is counted
 * first. Both functions return false without memory, and so does a sample without frames.
 */
bool op_batch_add(struct op_batch *batch, struct op_recording *recording,
		  const struct op_sample *sample, const struct op_frame *frames, u32 nr_frames);
/* Adds all samples of @batch to @recording in their order, and empties it. */
bool op_batch_count(struct op_batch *batch, struct op_recording *recording);

#endif
