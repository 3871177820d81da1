// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/scheduler_frames.h"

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
	LOOKED_UP = NR_ROLES
};

/* Each is a list for op_function_fits(). */
static const char *const patterns[NR_ROLES] = {
	[SWITCHES] = "schedule schedule_tail",
	[SLEEPS] =
		"schedule schedule_tail schedule_timeout* schedule_hrtimeout* schedule_preempt_disabled"
		" io_schedule* preempt_schedule* *cond_resched* *exit_to_user_mode* irqentry_exit*"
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

struct trimmer {
	struct op_profile *profile;
	u8 *roles; /* the bits of each function's roles, once it has been looked up */
};

static bool has_role(const struct trimmer *trimmer, u32 frame, enum role role)
{
	const struct op_function *function = op_frame_function(trimmer->profile, frame);
	u8 *roles = &trimmer->roles[op_frame_site(trimmer->profile, frame)->function];
	const char *name = function->symbol.name ?: "";

	if (!*roles && op_function_image(trimmer->profile, function)->row.kind == OP_IMAGE_KERNEL) {
		for (int i = 0; i < NR_ROLES; i++)
			*roles |= op_function_fits(name, patterns[i]) << i;
	}
	*roles |= 1 << LOOKED_UP;
	return *roles & 1 << role;
}

/* Goes out to the function with the role @core, and on through those with the role @outer. */
static u32 leave(const struct trimmer *trimmer, u32 frame, enum role core, enum role outer)
{
	const struct op_profile *profile = trimmer->profile;
	u32 at = frame;

	for (int i = 0; at != OP_NONE && i < MAX_FRAMES_IN_CORE; i++) {
		if (has_role(trimmer, at, core))
			frame = at;
		at = op_frame_caller(profile, at);
	}
	while (has_role(trimmer, frame, outer) &&
	       (at = op_frame_caller(profile, frame)) != OP_NONE &&
	       op_function_image(profile, op_frame_function(profile, at))->row.kind != OP_IMAGE_CUT)
		frame = at;
	return frame;
}

/* Not every recorder can tell where an interrupt began. Returns OP_NONE without memory. */
static u32 without_interrupted_code(const struct trimmer *trimmer, u32 frame)
{
	struct op_profile *profile = trimmer->profile;
	struct op_named_frame copy = profile->frames.items[frame];

	if (copy.caller == OP_NONE)
		return frame;
	if (has_role(trimmer, frame, ENTERS_INTERRUPT)) {
		copy.caller = OP_NONE;
	} else {
		copy.caller = without_interrupted_code(trimmer, copy.caller);
		if (copy.caller == OP_NONE || copy.caller == op_frame_caller(profile, frame))
			return copy.caller == OP_NONE ? OP_NONE : frame;
	}
	return op_array_push(&profile->frames, copy) ? (u32)profile->frames.count - 1 : OP_NONE;
}

bool op_scheduler_frames_drop(struct op_profile *profile)
{
	_cleanup_free_ u8 *roles = calloc(profile->functions.count + 1, 1);
	const struct trimmer trimmer = { profile, roles };

	if (!roles)
		return false;
	op_array_for_each(sample, &profile->wall.samples) {
		struct op_detail_row *detail;

		if (sample->detail == OP_NONE)
			continue;
		detail = &profile->session.details.items[sample->detail];
		sample->frame = leave(&trimmer, sample->frame, SWITCHES, SLEEPS);
		if (detail->cause_frame == OP_NONE)
			continue;
		detail->cause_frame = leave(&trimmer, detail->cause_frame, QUEUES, WAKES);
		/*
		 * The kernel no longer counts an interrupt as one when it wakes ksoftirqd at its
		 * end.
		 */
		if ((detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_SOFTIRQ &&
		    has_role(&trimmer, detail->cause_frame, LEAVES_INTERRUPT))
			detail->cause_flags = OP_CONTEXT_HARDIRQ;
		if ((detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
			detail->cause_frame =
				without_interrupted_code(&trimmer, detail->cause_frame);
		if (detail->cause_frame == OP_NONE)
			return false;
	}
	return true;
}
