// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "libdb/session.h"

const char *const op_context_names[OP_NR_CONTEXTS] = { "task", "softirq", "hardirq", "idle" };

const char *const op_image_kind_names[OP_NR_IMAGE_KINDS] = {
	[OP_IMAGE_KERNEL] = "kernel",
	[OP_IMAGE_MODULE] = "module",
	[OP_IMAGE_KERNEL_DYNAMIC] = "kernel-dynamic",
	[OP_IMAGE_FILE] = "file",
	[OP_IMAGE_VDSO] = "vdso",
	[OP_IMAGE_ANONYMOUS] = "anonymous",
	[OP_IMAGE_UNKNOWN] = "unknown",
	[OP_IMAGE_CUT] = "cut",
};

const char *const op_unit_names[OP_NR_UNITS] = { "events", "nanoseconds", "cycles", "ticks" };
const char *const op_state_names[OP_NR_STATES] = { "running", "runnable", "asleep", "blocked" };

void op_session_deinit(struct op_session *session)
{
	op_strings_deinit(&session->strings);
	free(session->runs.items);
	free(session->events.items);
	free(session->losses.items);
	free(session->notes.items);
	free(session->images.items);
	free(session->segments.items);
	free(session->symbols.items);
	free(session->locations.items);
	free(session->frames.items);
	free(session->tasks.items);
	free(session->objects.items);
	free(session->details.items);
	free(session->samples.items);
	free(session->times.items);
	free(session->stalls.items);
	free(session->arcs.items);
	*session = (struct op_session){};
}

bool op_is_stand_in(const char *name)
{
	const char *plus = name ? strrchr(name, '+') : NULL;

	return plus && op_starts_with(plus, OP_STAND_IN_MARK);
}
