// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/scheduler_frames.h"
#include "libdb/scheduler.h"

static struct op_frame_facts describe(const void *context, u32 frame)
{
	const struct op_profile *profile = context;
	const struct op_function *function = op_frame_function(profile, frame);

	return (struct op_frame_facts){ op_frame_caller(profile, frame),
					&op_function_image(profile, function)->row,
					function->symbol.name,
					op_frame_site(profile, frame)->function };
}

/* Not every recorder can tell where an interrupt began. Returns OP_NONE without memory. */
static u32 without_interrupted_code(struct op_profile *profile, const struct op_stacks *stacks,
				    u32 frame)
{
	struct op_named_frame copy = profile->frames.items[frame];

	if (copy.caller == OP_NONE)
		return frame;
	if (op_frame_enters_interrupt(stacks, frame)) {
		copy.caller = OP_NONE;
	} else {
		copy.caller = without_interrupted_code(profile, stacks, copy.caller);
		if (copy.caller == OP_NONE || copy.caller == op_frame_caller(profile, frame))
			return copy.caller == OP_NONE ? OP_NONE : frame;
	}
	return op_array_push(&profile->frames, copy) ? (u32)profile->frames.count - 1 : OP_NONE;
}

bool op_scheduler_frames_drop(struct op_profile *profile)
{
	_cleanup_free_ u8 *roles = calloc(profile->functions.count + 1, 1);
	const struct op_stacks stacks = { describe, profile, roles };

	if (!roles)
		return false;
	op_array_for_each(sample, &profile->wall.samples) {
		struct op_detail_row *detail;

		if (sample->detail == OP_NONE)
			continue;
		detail = &profile->session.details.items[sample->detail];
		sample->frame = op_frame_that_waits(&stacks, sample->frame);
		if (detail->cause_frame == OP_NONE)
			continue;
		detail->cause_frame = op_frame_that_wakes(&stacks, detail->cause_frame);
		detail->cause_flags =
			op_flags_of_waker(&stacks, detail->cause_frame, detail->cause_flags);
		if ((detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
			detail->cause_frame =
				without_interrupted_code(profile, &stacks, detail->cause_frame);
		if (detail->cause_frame == OP_NONE)
			return false;
	}
	return true;
}
