/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_UNWIND_H
#define OP_UNWIND_H

#include <linux/ptrace.h>

#include "mapping.h"
#include "record.h"

/* Context: NMI. */
static inline bool op_regs_irqs_off(struct pt_regs *regs)
{
#ifdef CONFIG_X86
	return !(regs->flags & X86_EFLAGS_IF);
#else
	return !interrupts_enabled(regs);
#endif
}

struct pt_regs *op_unwind_kernel(struct op_record *record, struct pt_regs *regs,
				 unsigned int max_frames);
void op_unwind_user(struct op_record *record, struct pt_regs *regs, struct op_mappings *mappings,
		    unsigned int max_frames);

#endif
