/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernel code that is made at run time: BPF programs and trampolines. Times are CLOCK_MONOTONIC. */
#ifndef OP_COLLECT_DYNAMIC_CODE_H
#define OP_COLLECT_DYNAMIC_CODE_H

#include "lib/collect/collector.h"
#include "lib/collect/perf_ring.h"

struct op_dynamic_range {
	u64 start;
	u64 size;
	u64 since;
	u64 until;
	const char *name;
	bool is_bpf;
	struct op_image *image; /* once it has a sample */
};

/* Set @images, and zero the rest. */
struct op_dynamic_code {
	struct op_images *images;
	OP_ARRAY(struct op_dynamic_range) ranges;
	u64 watched_since; /* no change after this has been missed */
};

void op_dynamic_code_deinit(struct op_dynamic_code *code);
/* Takes a PERF_RECORD_KSYMBOL. Records must come in the order of their times. */
void op_dynamic_code_change(struct op_dynamic_code *code, const struct perf_event_header *record,
			    u64 time);
void op_dynamic_code_missed_changes(struct op_dynamic_code *code, u64 from, u64 to);
/* For code that kallsyms shows, once all records up to now are in. */
void op_dynamic_code_adopt(struct op_dynamic_code *code, u64 start, u64 size, const char *name,
			   bool is_bpf);
bool op_dynamic_code_find(struct op_dynamic_code *code, u64 address, u64 time,
			  struct op_frame *ret);
/* Drops what went before @time. */
void op_dynamic_code_forget(struct op_dynamic_code *code, u64 time);

#endif
