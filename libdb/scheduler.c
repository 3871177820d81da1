// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "libdb/scheduler.h"

/* Debugging kernels have a few more frames of their own inside the scheduler. */
#define MAX_FRAMES_IN_CORE 6

enum role {
	SWITCHES,
	SLEEPS,
	QUEUES,
	WAKES,
	LEAVES_INTERRUPT,
	ENTERS_INTERRUPT,
	NR_ROLES,
	MARKED = NR_ROLES,
	LOOKED_UP
};

/*
 * Each is a list for op_function_fits(). A kernel's own marks add to SLEEPS. They leave out the
 * ways into the kernel, and some recordings lack them.
 */
static const char *const patterns[NR_ROLES] = {
	[SWITCHES] = "schedule schedule_tail",
	[SLEEPS] =
		"schedule schedule_tail schedule_timeout* schedule_hrtimeout* schedule_preempt_disabled"
		" wait_for_comp* wait_for_common* rt_mutex_schedule io_schedule* preempt_schedule* *cond_resched* *exit_to_user_mode* irqentry_exit*"
		" do_notify_resume arm64_preempt_schedule_irq sysvec_* asm_sysvec_*"
		" asm_common_interrupt el[01]_interrupt el0_irq_handler* el[01][th]_64_irq*"
		" do_syscall_64 entry_SYSCALL_64* el0_svc el0t_64_sync*",
	[QUEUES] = "try_to_wake_up wake_up_common",
	[WAKES] = "*wake_up* *wake_function wake_page_function pollwake"
		  " ep_poll_callback complete wakeup_softirqd"
		  " invoke_softirq",
	[LEAVES_INTERRUPT] = "irq_exit irq_exit_rcu",
	[ENTERS_INTERRUPT] = "asm_sysvec_* asm_common_interrupt el[01][th]_64_irq",
};

static bool has_role(const struct op_stacks *stacks, u32 frame, enum role role)
{
	struct op_frame_facts facts = stacks->describe(stacks->context, frame);
	u8 *roles;

	if (facts.image->kind != OP_IMAGE_KERNEL || !facts.name)
		return false;
	roles = &stacks->roles[facts.function];
	if (!*roles) {
		for (int i = 0; i < NR_ROLES; i++)
			*roles |= op_function_fits(facts.name, patterns[i]) << i;
		if (op_function_fits(facts.name, facts.image->scheduler ?: ""))
			*roles |= 1 << SLEEPS | 1 << MARKED;
	}
	*roles |= 1 << LOOKED_UP;
	return *roles & 1 << role;
}

static u32 caller_of(const struct op_stacks *stacks, u32 frame)
{
	return stacks->describe(stacks->context, frame).caller;
}

/* Goes out to the function with the role @core, and on through those with the role @outer. */
static u32 leave(const struct op_stacks *stacks, u32 frame, enum role core, enum role outer)
{
	u32 at = frame;

	for (int i = 0; at != OP_NONE && i < MAX_FRAMES_IN_CORE; i++) {
		if (has_role(stacks, at, core))
			frame = at;
		at = caller_of(stacks, at);
	}
	/* A marked function may sleep through a helper that has no mark. */
	while ((at = caller_of(stacks, frame)) != OP_NONE &&
	       stacks->describe(stacks->context, at).image->kind != OP_IMAGE_CUT &&
	       (has_role(stacks, frame, outer) ||
		(outer == SLEEPS && has_role(stacks, at, MARKED))))
		frame = at;
	return frame;
}

u32 op_frame_that_waits(const struct op_stacks *stacks, u32 frame)
{
	return leave(stacks, frame, SWITCHES, SLEEPS);
}

u32 op_frame_that_wakes(const struct op_stacks *stacks, u32 frame)
{
	return leave(stacks, frame, QUEUES, WAKES);
}

/* The kernel no longer counts an interrupt as one when it wakes ksoftirqd at its end. */
u32 op_flags_of_waker(const struct op_stacks *stacks, u32 frame, u32 flags)
{
	if ((flags & OP_CONTEXT_MASK) != OP_CONTEXT_SOFTIRQ &&
	    has_role(stacks, frame, LEAVES_INTERRUPT))
		return OP_CONTEXT_HARDIRQ;
	return flags;
}

bool op_frame_enters_interrupt(const struct op_stacks *stacks, u32 frame)
{
	return has_role(stacks, frame, ENTERS_INTERRUPT);
}
