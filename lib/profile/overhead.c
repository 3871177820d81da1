// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/own_commands.h"
#include "lib/profile/overhead.h"
#include "lib/profile/tally.h"
#include "lib/profile/warnings.h"

#define MAX_OWN_PERCENT 5
/* On an idle machine, what it takes to start would be a large share and mean nothing. */
#define MIN_OWN_SAMPLES 100

static bool stands_for_time(const struct op_event_row *event)
{
	return event->unit != OP_UNIT_EVENTS && !op_event_is_of_waits(event);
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

/* Returns the weight of all busy samples. What interrupts a task does not count for it. */
static u64 add_up_tasks(const struct op_profile *profile, u64 *by_task, u64 *nr_samples)
{
	u32 event_class = class_of_time(profile);
	u64 busy = 0;

	op_array_for_each(sample, &profile->selection.samples) {
		enum op_context context = sample->flags & OP_CONTEXT_MASK;

		if (profile->event_classes.items[sample->event] != event_class ||
		    context == OP_CONTEXT_IDLE)
			continue;
		busy += op_sample_weight(sample);
		*nr_samples += sample->count;
		if (context == OP_CONTEXT_TASK)
			by_task[sample->task] += op_sample_weight(sample);
	}
	return busy;
}

void op_overhead_judge(struct op_profile *profile)
{
	_cleanup_free_ u64 *by_task = calloc(profile->session.tasks.count + 1, sizeof(u64));
	u64 busy, nr_samples = 0, own = 0, by_command[ARRAY_SIZE(op_working_commands)] = {};
	int most = 0;

	profile->no_memory |= !by_task;
	/* An old session does not know idle time, and its oprofiled is not ours. */
	if (!by_task || !(profile->overview.sees & OP_SEES_IDLE))
		return;
	busy = add_up_tasks(profile, by_task, &nr_samples);
	for (size_t i = 0; i < profile->session.tasks.count; i++) {
		const struct op_task_row *task = &profile->session.tasks.items[i];
		int command = op_name_index(op_working_commands, ARRAY_SIZE(op_working_commands),
					    task->command);

		/* A tool of ours that the user profiles is no overhead. */
		if (command < 0 || task->is_target)
			continue;
		own += by_task[i];
		by_command[command] += by_task[i];
		most = by_command[command] > by_command[most] ? command : most;
	}
	if (op_percent(own, busy) > MAX_OWN_PERCENT &&
	    op_percent(own, busy) >= op_percent(MIN_OWN_SAMPLES, nr_samples))
		op_profile_warn(
			profile,
			"the profiler's own processes took %.1f%% of the busy time shown, above all %s; take fewer samples, or leave them out with --workload or --comm",
			op_percent(own, busy), op_working_commands[most]);
}
