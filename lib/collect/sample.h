/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One sample, as every source hands it to a recording. */
#ifndef OP_COLLECT_SAMPLE_H
#define OP_COLLECT_SAMPLE_H

#include "lib/collect/image.h"

#define OP_MAX_SAMPLE_CPU (UINT16_MAX - 1)

/* A location, as one level of a stack. */
struct op_frame {
	struct op_image *image;
	u64 address; /* of the sampled instruction, or within the call */
};

/* A task, and the code that it was in. */
struct op_actor {
	u32 flags; /* enum op_context and OP_SAMPLE_* */
	u32 tid;
	u32 tgid;
	u32 nr_pieces; /* only a cause may have none, and it has up to OP_MAX_DEPTH + 1 frames */
	const u32 *pieces; /* from op_collector_piece(), innermost first */
	const char *comm; /* OP_COMM_SIZE bytes, padded with zeros */
	struct op_image *application; /* or NULL */
	const char *cgroup; /* from the images' strings, or NULL */
};

/* The fields that only the samples of some events have. */
struct op_sample_detail {
	u64 weight; /* 1 unless the event is weighted */
	/*
	 * If not 0, it was sampled at this smaller weight, and stands for as many as add up to
	 * @weight.
	 */
	u64 length;
	enum op_state state;
	const struct op_actor *cause; /* or NULL */
	const char *object_kind; /* these two are from the images' strings, or both NULL */
	const char *object_name;
};

struct op_sample {
	u32 counter; /* the number of its event in the recording */
	u32 cpu; /* at most OP_MAX_SAMPLE_CPU */
	s64 time; /* CLOCK_MONOTONIC in nanoseconds */
	struct op_actor actor;
	const struct op_sample_detail *detail; /* NULL for a running task with the weight 1 */
	u64 copies; /* how many equal ones it stands for, beside itself */
};

#endif
