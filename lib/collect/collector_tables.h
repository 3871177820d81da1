/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The entries of a collector's tables. An ID is that of the row in the session, or 0. */
#ifndef OP_COLLECT_COLLECTOR_TABLES_H
#define OP_COLLECT_COLLECTOR_TABLES_H

#include "lib/collect/collector.h"

/* Stacks form a tree, so those with a common root share its nodes. */
struct op_stack_node {
	struct {
		u32 caller; /* or OP_NONE */
		u32 image;
		u64 address;
	} key;
	u32 id;
	/* Guesses at those of the next sample, which spare most look-ups. */
	u32 last_callee;
	u32 last_count;
	bool is_new; /* the session cannot have callees of it that we do not know */
};

struct op_stored_location {
	struct {
		u64 image;
		u64 address;
	} key;
	u32 id;
};

struct op_sampled_task {
	struct {
		char comm[OP_COMM_SIZE];
		u32 application;
		u32 tgid;
		u32 tid;
		u32 is_target;
	} key;
	u32 id;
};

/* The counts that differ only in their stack. */
struct op_count_group {
	struct {
		u32 task;
		u32 cpu;
		u32 counter;
		u32 flags;
	} key;
	u32 id;
	u32 size;
	u32 newest; /* its counts are a list */
	bool changed; /* since the last flush */
};

struct op_stack_count {
	struct {
		u32 node;
		u32 group;
	} key;
	u64 samples;
	u32 older;
	bool stored;
};

/* With the groups, and all that refers to either by number. */
void op_collector_clear_counts(struct op_collector *collector);

#endif
