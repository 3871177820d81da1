/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frames of one of perf's samples, from its call chain and the copy of its stack. */
#ifndef OP_PERF_FRAMES_H
#define OP_PERF_FRAMES_H

#include "lib/collect/cutter.h"
#include "lib/collect/kernel_map.h"
#include "lib/perf/user_stack.h"

/* From Linux 6.19 on, the user part of a call chain may follow in a record of its own. */
struct op_deferred_chains {
	struct op_table by_cookie;
	OP_ARRAY(u64) addresses;
};

/* What the frames of all samples are found in. */
struct op_perf_code {
	struct op_processes processes;
	struct op_kernel_map kernel; /* the caller fills it in; an epoch is a time */
	u64 kernel_version; /* the caller raises it when it changes that map */
	const struct op_perf_registers *registers; /* or NULL to leave copies of stacks unused */
	struct op_deferred_chains deferred;
	struct op_image *guest; /* NULL until a guest has been sampled */
	struct op_cutter cutter;
	const struct op_perf_frames *sample; /* the one that is being cut */
};

struct op_perf_frames {
	/* The caller sets these. */
	struct op_perf_sample raw;
	struct op_perf_user_stack copy; /* its ABI is none if there is no copy */
	struct op_process *process; /* or NULL */
	bool lacks_user_chain; /* the copy is all that there is of the user stack */

	u32 *end; /* of the numbers of its pieces */
	u32 depth;
	bool is_cut;
	/* If set, there are no frames yet, as this image's unwind table is being made. */
	struct op_image *awaited;
};

void op_perf_code_init(struct op_perf_code *code, struct op_collector *collector,
		       struct op_machine *machine);
void op_perf_code_deinit(struct op_perf_code *code);
/*
 * Takes in a PERF_RECORD_CALLCHAIN_DEFERRED. Call this before the samples that refer to it, though
 * it comes after them. Returns false without memory.
 */
bool op_perf_code_add_deferred(struct op_perf_code *code, const struct perf_event_header *record);

/* In place of a CPU mode, for a record whose own instruction is of no interest. */
#define OP_PERF_ONLY_CHAIN 0xffff

/*
 * Finds the frames of the sample, and stores the numbers of their pieces. @pieces needs room for
 * OP_MAX_DEPTH + 1. @mode is the record's CPU mode. The first frame is then the sampled
 * instruction, unless a table is awaited. A lack of memory shows in the collector's samples.
 */
void op_perf_frames_find(struct op_perf_frames *sample, struct op_perf_code *code, u16 mode,
			 u32 *pieces);

#endif
