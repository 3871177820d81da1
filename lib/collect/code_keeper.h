/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the kernel functions whose code a session gets, and when to copy them. */
#ifndef OP_COLLECT_CODE_KEEPER_H
#define OP_COLLECT_CODE_KEEPER_H

#include "lib/collect/code_copy.h"
#include "lib/collect/collector.h"

/* A zeroed one keeps nothing, until ->code has its map. */
struct op_code_keeper {
	struct op_running_code code;
	struct op_table functions; /* those with samples of their own */
	OP_ARRAY(u8) is_done; /* for each location of the segment: its samples need no counting */
	u32 segment;
	OP_ARRAY(struct op_frame) wanted;
	struct op_bytes list; /* all the functions that have been copied */
	size_t logged; /* how much of that the session has */
	s64 next_batch;
	bool is_urgent; /* set this to get all that is wanted into the next write */
};

/*
 * Looks at the samples of the next write, which must be complete, and adds code to it. With
 * @is_ring, earlier writes may be dropped, so each batch repeats what those had.
 */
void op_code_keeper_update(struct op_code_keeper *keeper, struct op_collector *collector,
			   bool is_ring);
/* Frees all. The keeper can then go on with another session. */
void op_code_keeper_forget_session(struct op_code_keeper *keeper);

#endif
