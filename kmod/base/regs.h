/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_REGS_H
#define OP_REGS_H

#include <linux/ptrace.h>

/* Returns whether the code that @regs describe had interrupts off. Context: any. */
static inline bool op_regs_irqs_off(struct pt_regs *regs)
{
#ifdef CONFIG_X86
	return !(regs->flags & X86_EFLAGS_IF);
#else
	return !interrupts_enabled(regs);
#endif
}

#endif
