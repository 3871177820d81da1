/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernel code that is made at run time: BPF programs and trampolines. Times are CLOCK_MONOTONIC. */
#ifndef OP_COLLECT_DYNAMIC_CODE_H
#define OP_COLLECT_DYNAMIC_CODE_H

#include "lib/collect/sample.h"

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
/*
 * Records that the code of @range came or went at @time. The times in @range are not used, and its
 * name is copied. Changes must come in order of @time.
 */
void op_dynamic_code_change(struct op_dynamic_code *code, struct op_dynamic_range range,
			    bool has_gone, u64 time);
/* Records that changes between @from and @to were lost. All known code ends at @from. */
void op_dynamic_code_missed_changes(struct op_dynamic_code *code, u64 from, u64 to);
/*
 * Adds code that kallsyms shows now, unless a known range overlaps it. Apply all changes up to now
 * first, as the code is taken to have been there since ->watched_since.
 */
void op_dynamic_code_adopt(struct op_dynamic_code *code, u64 start, u64 size, const char *name,
			   bool is_bpf);
/* Resolves @address as of @time. Returns false if no code is known there, or without memory. */
bool op_dynamic_code_find(struct op_dynamic_code *code, u64 address, u64 time,
			  struct op_frame *ret);
/* Drops the ranges whose code went before @time. */
void op_dynamic_code_forget(struct op_dynamic_code *code, u64 time);

#endif
