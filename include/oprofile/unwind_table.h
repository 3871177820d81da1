/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An unwind table says, for each instruction of one file, how to find its caller. It is made from
 * the file's .eh_frame and .debug_frame. The module and the tools both use this file and
 * unwind_step.h.
 *
 * A frame's address is the stack pointer that its caller had at the call.
 */
#ifndef OPROFILE_UNWIND_TABLE_H
#define OPROFILE_UNWIND_TABLE_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

#define OP_DEFAULT_UNWIND_MIB 64
#define OP_MAX_UNWIND_MIB 2048
#define OP_MAX_UNWIND_RULES 65536

/* The registers that a walk follows, beside the stack pointer. */
enum op_unwind_register {
	OP_UNWIND_PC,
	OP_UNWIND_FP,
	OP_UNWIND_SPARE, /* rbx, which holds the frame's address in the loader's trampoline */
	OP_UNWIND_LINK, /* has a return address that is not on the stack: x30, or rdi in vfork() */
	OP_UNWIND_NR_REGISTERS
};

/* What the address of a frame is computed from. */
enum op_unwind_base {
	OP_UNWIND_NO_ENTRY, /* the file says nothing about this code */
	OP_UNWIND_ROOT, /* it has no caller */
	OP_UNWIND_TOO_HARD, /* the file says something that no rule can express */
	OP_UNWIND_FROM_SP,
	OP_UNWIND_FROM_FP,
	OP_UNWIND_FROM_SPARE,
	OP_UNWIND_FROM_OTHER, /* any other register, as long as no callee has changed it */
	OP_UNWIND_NR_BASES
};

#define OP_UNWIND_INDIRECT 1 /* the frame's address is stored at base + offset */
#define OP_UNWIND_SIGNAL 2 /* the caller did not call, but was interrupted */
#define OP_UNWIND_NOT_AT_CALLS 4 /* at a call, the frame pointer is to be followed instead */
#define OP_UNWIND_NR_OTHERS 32

/*
 * The frame's address is base + @offset, or the word there, plus @addend. A register whose bit is
 * in one of the two masks is saved at that distance from the frame's address, or from the base. The
 * others keep their values, but for the PC, which then comes from the link register.
 */
struct op_unwind_rule {
	__u8 base; /* enum op_unwind_base */
	__u8 flags;
	__u8 saved_near_frame;
	__u8 saved_near_base;
	__s16 addend;
	__u8 other; /* DWARF's number for the base */
	__u8 lost; /* the registers that are saved where no rule can say */
	__s32 offset;
	__s32 distances[OP_UNWIND_NR_REGISTERS];
	__u32 changed; /* all that the function has saved, by DWARF's numbers */
};

/*
 * After the rules come the rows, as two arrays: each row's offset in the file (32 bits, ascending),
 * and the number of its rule (16 bits). A row holds until the next one starts.
 */
struct op_unwind_table {
	__u32 nr_rules;
	__u32 nr_rows;
	struct op_unwind_rule rules[];
};

static inline __u64 op_unwind_table_size(const struct op_unwind_table *table)
{
	return sizeof(*table) + table->nr_rules * (__u64)sizeof(table->rules[0]) +
		table->nr_rows * (__u64)(sizeof(__u32) + sizeof(__u16));
}

static inline const __u32 *op_unwind_row_offsets(const struct op_unwind_table *table)
{
	return (const __u32 *)&table->rules[table->nr_rules];
}

static inline const __u16 *op_unwind_row_rules(const struct op_unwind_table *table)
{
	return (const __u16 *)&op_unwind_row_offsets(table)[table->nr_rows];
}

/* Returns whether the @size bytes at @table are safe to search. They are not trusted. */
static inline bool op_unwind_table_is_sound(const struct op_unwind_table *table, __u64 size)
{
	const __u32 *offsets;
	const __u16 *rules;
	__u32 i;

	if (size < sizeof(*table) || size != op_unwind_table_size(table) || !table->nr_rows ||
	    table->nr_rules > OP_MAX_UNWIND_RULES)
		return false;
	for (i = 0; i < table->nr_rules; i++) {
		if (table->rules[i].base >= OP_UNWIND_NR_BASES ||
		    table->rules[i].other >= OP_UNWIND_NR_OTHERS)
			return false;
	}
	offsets = op_unwind_row_offsets(table);
	rules = op_unwind_row_rules(table);
	for (i = 0; i < table->nr_rows; i++) {
		if (rules[i] >= table->nr_rules || (i && offsets[i] <= offsets[i - 1]))
			return false;
	}
	return true;
}

/* Returns the rule for the code at @offset, or NULL. @table is sound, or NULL. Context: any. */
static inline const struct op_unwind_rule *op_unwind_table_find(const struct op_unwind_table *table,
								__u64 offset)
{
	const __u32 *offsets, *row;
	__u32 count;

	if (!table)
		return NULL;
	offsets = op_unwind_row_offsets(table);
	if (offset < offsets[0] || offset != (__u32)offset)
		return NULL;
	for (row = offsets, count = table->nr_rows; count > 1; count -= count / 2) {
		if (row[count / 2] <= offset)
			row += count / 2;
	}
	return &table->rules[op_unwind_row_rules(table)[row - offsets]];
}

#endif
