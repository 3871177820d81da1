/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds the copy of a user stack that a sample carries. */
#ifndef OP_PERF_USER_STACK_H
#define OP_PERF_USER_STACK_H

#include "lib/perf/processes.h"
#include "lib/perf/record.h"

/* Where perf has the registers that a walk needs. The numbers are those of asm/perf_regs.h. */
struct op_perf_registers {
	u8 sp;
	u8 numbers[OP_UNWIND_NR_REGISTERS];
	u8 others[OP_UNWIND_NR_OTHERS]; /* by DWARF's numbers */
	u64 code_mask;
	bool frame_records_float; /* see struct op_unwind_state */
};

extern const struct op_perf_registers op_perf_x86_64_registers, op_perf_arm64_registers;

struct op_stack_walk {
	/* The caller sets these. */
	const struct op_perf_registers *registers;
	struct op_processes *processes;
	struct op_process *process; /* or NULL */
	struct op_frame *frames;
	u32 room;
	/* The kernel's walk of the frame pointers, from the PC on. It may lead beyond the copy. */
	const u64 *chain;
	u64 chain_length;

	u32 count;
	bool is_whole;
	/* If set, the walk has stopped for this image's table, which is being made. */
	struct op_image *awaited;
};

/* Returns the sample_regs_user that a walk needs. */
u64 op_perf_registers_mask(const struct op_perf_registers *registers);
/*
 * Returns the caller of a function at @pc that has its return address only in the link register,
 * or 0. The walk needs no frames for this.
 */
u64 op_stack_walk_link(const struct op_stack_walk *walk, const struct op_perf_user_stack *stack,
		       u64 pc);
/* Stores the frames of @stack, innermost first. */
void op_stack_walk_run(struct op_stack_walk *walk, const struct op_perf_user_stack *stack);

#endif
