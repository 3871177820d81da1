/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_UNWIND_H
#define OP_UNWIND_H

#include <linux/perf_event.h>
#include <linux/ptrace.h>

#include "kmod/base/regs.h"
#include "kmod/stream/record.h"

/*
 * Fills the zeroed @regs for a stack of the calling function, which must not return before that is
 * taken. With ORC they are its true registers, so the unwinder need not search for its frame.
 */
static __always_inline void op_fetch_regs(struct pt_regs *regs)
{
#ifdef CONFIG_UNWINDER_ORC
	/* Not straight to memory: objtool would take that for the saving of %rbp in this frame. */
	asm volatile("mov %%rbp, %1; mov %%rsp, %0; lea 0(%%rip), %2"
		     : "=a"(regs->sp), "=c"(regs->bp), "=d"(regs->ip));
	regs->cs = __KERNEL_CS;
	regs->flags = X86_EFLAGS_FIXED;
#else
	perf_fetch_caller_regs(regs);
#endif
}

/* Appends the callers of the sampled kernel address. Only op_unwind_kernel() calls this. */
struct pt_regs *op_unwind_callers(struct op_sample_record *record, struct pt_regs *regs,
				  unsigned int max_frames);

/*
 * Stores the sampled kernel address and its callers in @record, up to @max_frames in all. Returns
 * the registers from which the user stack continues, or NULL if it is not to be followed. Context:
 * NMI.
 */
static inline struct pt_regs *op_unwind_kernel(struct op_sample_record *record,
					       struct pt_regs *regs, unsigned int max_frames)
{
	record->frames[0] = instruction_pointer(regs);
	record->nr_kernel = 1;
	return max_frames > 1 ? op_unwind_callers(record, regs, max_frames) : NULL;
}

/* The same for @regs at the first instruction of a function. */
struct pt_regs *op_unwind_from_entry(struct op_sample_record *record, struct pt_regs *regs,
				     unsigned int max_frames);

/*
 * Stores the kernel stack from @regs up to where the current interrupt began. For a softirq, arm64
 * cannot tell that place, and reports cut the stack by its names. Context: any.
 */
void op_unwind_interrupt(struct op_sample_record *record, struct pt_regs *regs);

#endif
