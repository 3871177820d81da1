// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/profile/overhead.h"
#include "lib/profile/tally.h"
#include "lib/profile/warnings.h"

#define MAX_OWN_PERCENT 5
/* On an idle machine, a handful of samples would be a large share and mean nothing. */
#define MIN_OWN_SAMPLES 20

static const char *const own_commands[] = { "oprofiled", "opinspect", "operf", "optop" };

bool op_is_own_command(const char *command)
{
	return op_name_index(own_commands, ARRAY_SIZE(own_commands), command) >= 0 ||
		!strcmp(command, "opcontrol");
}

static bool stands_for_time(const struct op_event_row *event)
{
	return event->unit != OP_UNIT_EVENTS && !event->is_weighted;
}

/* Our share of page faults or of context switches says nothing about time. */
static u32 class_of_time(const struct op_profile *profile)
{
	for (u32 i = 0; i < profile->session.events.count; i++) {
		if (stands_for_time(&profile->session.events.items[i]))
			return profile->event_classes.items[i];
	}
	return OP_NONE;
}

/* The index in own_commands, or -1. */
static int own_command_of(const struct op_profile *profile, const struct op_sample_row *sample)
{
	const struct op_task_row *task = &profile->session.tasks.items[sample->task];

	/* A tool of ours that the user profiles is no overhead, nor is what interrupts one. */
	if (task->is_target || (sample->flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK)
		return -1;
	return op_name_index(own_commands, ARRAY_SIZE(own_commands), task->command);
}

void op_overhead_judge(struct op_profile *profile)
{
	u64 busy = 0, own = 0, by_command[ARRAY_SIZE(own_commands)] = {};
	u32 event_class = class_of_time(profile);
	int most = 0;

	/* An old session does not know idle time, and its oprofiled is not ours. */
	if (!(profile->overview.sees & OP_SEES_IDLE))
		return;
	op_array_for_each(sample, &profile->session.samples) {
		int command = own_command_of(profile, sample);

		if (profile->event_classes.items[sample->event] != event_class ||
		    (sample->flags & OP_CONTEXT_MASK) == OP_CONTEXT_IDLE)
			continue;
		busy += op_sample_weight(sample);
		if (command < 0)
			continue;
		own += op_sample_weight(sample);
		by_command[command] += op_sample_weight(sample);
		most = by_command[command] > by_command[most] ? command : most;
	}
	if (own >= MIN_OWN_SAMPLES && op_percent(own, busy) > MAX_OWN_PERCENT)
		op_profile_warn(
			profile,
			"the profiler's own processes took %.1f%% of the busy time, above all %s; take fewer samples, or leave them out with --workload or --comm",
			op_percent(own, busy), own_commands[most]);
}
