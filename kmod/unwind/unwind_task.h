/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel stacks of tasks that wait, or have just done so. */
#ifndef OP_UNWIND_TASK_H
#define OP_UNWIND_TASK_H

#include <linux/ptrace.h>
#include <linux/sched.h>

#include "kmod/base/compat.h"
#include "kmod/base/task_switches.h"
#include "kmod/stream/record.h"

/* Returns the stack pointer of @task, which is switched out. Context: any. */
static inline unsigned long op_saved_sp(const struct task_struct *task)
{
#ifdef CONFIG_X86
	return task->thread.sp;
#else
	return thread_saved_sp(task);
#endif
}

/*
 * Returns the registers of the interrupted task, or NULL if it has clearly left the place where
 * op_saved_sp() gave @sp. Context: hardirq.
 */
struct pt_regs *op_interrupted_regs_near(unsigned long sp);

/* Whether @task has stayed off the CPUs since op_task_switches() gave @switches. Under RCU. */
static inline bool op_task_is_unmoved(struct task_struct *task, u32 switches)
{
	/* Read in the other order, these two could miss a whole turn on a CPU. */
	return !op_task_on_cpu(task) && op_task_switches(task) == switches;
}

/* If it has, this gives @record its kernel stack, of return addresses alone. Under RCU. */
void op_unwind_if_unmoved(struct op_sample_record *record, struct task_struct *task, u32 switches);

#endif
