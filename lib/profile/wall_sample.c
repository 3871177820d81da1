// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/names.h"
#include "lib/profile/wall_sample.h"

const char *op_waker_command(const struct op_profile *profile, const struct op_detail_row *detail)
{
	if ((detail->cause_flags & OP_CONTEXT_MASK) == OP_CONTEXT_HARDIRQ)
		return "[hardirq]";
	return profile->session.tasks.items[detail->cause_task].command;
}

const char *op_waker_text(struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_detail_row *detail = op_sample_detail(profile, sample);
	enum op_context context = detail ? detail->cause_flags & OP_CONTEXT_MASK : OP_CONTEXT_TASK;
	const char *text;

	if (!detail || detail->state < OP_STATE_ASLEEP)
		return "-";
	if (detail->cause_task == OP_NONE)
		return sample->flags & OP_WALL_UNFINISHED ? "[still waiting]" : OP_UNKNOWN_NAME;
	text = op_strings_format(
		&profile->session.strings, "%s: %s",
		context == OP_CONTEXT_TASK ?
			profile->session.tasks.items[detail->cause_task].command :
			op_context_names[context],
		detail->cause_frame == OP_NONE ?
			OP_UNKNOWN_NAME :
			op_function_label(profile,
					  op_frame_function(profile, detail->cause_frame)));
	profile->no_memory |= !text;
	return text ?: "";
}
