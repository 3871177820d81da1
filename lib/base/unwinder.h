/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of --unwind, which says how user stacks are followed. */
#ifndef OP_BASE_UNWINDER_H
#define OP_BASE_UNWINDER_H

enum op_unwinder {
	OP_UNWINDER_TABLES,
	OP_UNWINDER_FRAME_POINTERS,
	OP_NR_UNWINDERS
};

#define OP_UNWINDER_NAMES ((const char *const[OP_NR_UNWINDERS]){ "eh", "fp" })

#endif
