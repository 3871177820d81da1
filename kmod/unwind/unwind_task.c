// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/stacktrace.h>
#include <asm/irq_regs.h>

#include "kmod/unwind/unwind_task.h"

/* The scheduler's frames around a switch take less than this, also with KASAN. */
#define SCHEDULER_STACK_SIZE 512
#define MAX_INTERRUPT_FRAMES 64

static bool is_near(struct pt_regs *regs, unsigned long sp)
{
	/* The scheduler turns preemption on again only as it returns. */
	if (IS_ENABLED(CONFIG_PREEMPT_COUNT) && !(preempt_count() & PREEMPT_MASK))
		return false;
	return !user_mode(regs) &&
		kernel_stack_pointer(regs) - sp + SCHEDULER_STACK_SIZE < 2 * SCHEDULER_STACK_SIZE;
}

#ifdef CONFIG_X86
#include <asm/unwind.h>

/* x86 does not set get_irq_regs() for an irq_work, and the work may also interrupt a softirq. */
struct pt_regs *op_interrupted_regs_near(unsigned long sp)
{
	unsigned int frames = MAX_INTERRUPT_FRAMES;
	struct unwind_state state;
	bool partial;

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state) && frames--;
	     unwind_next_frame(&state)) {
		struct pt_regs *regs = unwind_get_entry_regs(&state, &partial);

		if (regs && !partial && is_near(regs, sp))
			return regs;
	}
	return NULL;
}

/*
 * stack_trace_save_tsk() would leave out functions such as do_nanosleep(), and Linux 6.1 does not
 * export it. A task needs its pi_lock to die, so its stack is not freed while we read it.
 */
static unsigned int unwind_sleeping(struct task_struct *task, u64 *frames, unsigned int max)
{
	struct unwind_state state;
	unsigned int count = 0;

	for (unwind_start(&state, task, NULL, NULL); !unwind_done(&state) && count < max;
	     unwind_next_frame(&state)) {
		frames[count] = unwind_get_return_address(&state);
		if (!frames[count])
			break;
		count++;
	}
	return count;
}

#else /* CONFIG_ARM64 */

struct pt_regs *op_interrupted_regs_near(unsigned long sp)
{
	struct pt_regs *regs = get_irq_regs();

	return regs && is_near(regs, sp) ? regs : NULL;
}

static unsigned int unwind_sleeping(struct task_struct *task, u64 *frames, unsigned int max)
{
#ifdef OP_HAVE_STACK_TRACE_SAVE_TSK
	return stack_trace_save_tsk(task, (unsigned long *)frames, max, 0);
#else
	return 0;
#endif
}
#endif

void op_unwind_if_unmoved(struct op_sample_record *record, struct task_struct *task, u32 switches)
{
	unsigned int count = 0;
	unsigned long flags;

	raw_spin_lock_irqsave(&task->pi_lock, flags);
	if (!task->exit_state && op_task_is_unmoved(task, switches))
		count = unwind_sleeping(task, record->frames, OP_MAX_DEPTH + 1);
	/* Read the whole stack before we check that a runnable task has not changed it. */
	smp_rmb();
	record->nr_kernel = op_task_is_unmoved(task, switches) ? count : 0;
	raw_spin_unlock_irqrestore(&task->pi_lock, flags);
	record->header.size += record->nr_kernel * sizeof(u64);
}
