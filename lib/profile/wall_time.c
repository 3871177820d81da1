// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread's time in each state is known exactly, and so are the waits that were kept whole. What
 * is left of a state is shared among its samples: CPU samples for the running time, and sampled
 * short waits for the others. Without any, it gets a row with no stack.
 */
#include <math.h>

#include "lib/base/own_commands.h"
#include "lib/profile/contexts.h"
#include "lib/profile/scheduler_frames.h"
#include "lib/profile/wall_sample.h"
#include "lib/profile/wall_time.h"

/* Sleeps this long that no task ends are taken for a service's wait for work. */
#define IDLE_SLEEP_NS (200 * NSEC_PER_MSEC)

struct thread {
	struct {
		u32 run;
		u32 tid;
	} key;
	u64 total[OP_NR_STATES];
	u64 whole[OP_NR_STATES];
	double sampled[OP_NR_STATES];
	bool has_totals;
	bool has_program;
	bool in_workload;
	bool ends_as_ours;
};

/* The events of one run that count here, or OP_NONE. */
struct run_events {
	u32 wall;
	u32 cpu;
};

struct builder {
	struct op_profile *profile;
	struct run_events *runs;
	struct op_table threads;
};

static const struct op_event_row *event_of(const struct builder *builder,
					   const struct op_sample_row *sample)
{
	return &builder->profile->session.events.items[sample->event];
}

static bool find_events(struct builder *builder)
{
	const struct op_session *session = &builder->profile->session;
	bool any = false;

	memset(builder->runs, 0xff, session->runs.count * sizeof(*builder->runs));
	for (u32 i = (u32)session->events.count; i--;) {
		const struct op_event_row *event = &session->events.items[i];

		if (op_event_is_of_states(event) &&
		    !(event->sees & (OP_SEES_SOME_WAITS | OP_SEES_TOTALS)))
			builder->runs[event->run].wall = i;
		else if (!op_event_is_of_waits(event) && event->unit != OP_UNIT_EVENTS)
			builder->runs[event->run].cpu = i;
		any |= builder->runs[event->run].wall != OP_NONE;
	}
	return any;
}

static bool counts(const struct builder *builder, const struct op_sample_row *sample)
{
	const struct op_event_row *event = event_of(builder, sample);
	const struct run_events *run = &builder->runs[event->run];

	if (run->wall == OP_NONE)
		return false;
	if (op_event_is_of_waits(event))
		return op_event_is_of_states(event) && sample->detail != OP_NONE;
	/* The idle task is no thread of anyone's, and neither is what interrupts it. */
	return sample->event == run->cpu && builder->profile->session.tasks.items[sample->task].tid;
}

static struct thread *thread_of(struct builder *builder, const struct op_sample_row *sample)
{
	struct thread wanted = {
		.key = { event_of(builder, sample)->run,
			 builder->profile->session.tasks.items[sample->task].tid }
	};

	return op_table_get(&builder->threads, &wanted.key);
}

static bool is_sampled(const struct op_event_row *event)
{
	return !op_event_is_of_waits(event) || (event->sees & OP_SEES_SOME_WAITS);
}

static double amount_of(const struct builder *builder, const struct op_sample_row *sample)
{
	const struct op_event_row *event = event_of(builder, sample);

	/* Cycles of an unknown length can still share out a thread's total. */
	return (double)op_sample_weight(sample) * (op_event_ns(builder->profile, event) ?: 1);
}

static bool add_up(struct builder *builder, const struct op_sample_row *sample)
{
	const struct op_task_row *task = &builder->profile->session.tasks.items[sample->task];
	const struct op_event_row *event = event_of(builder, sample);
	enum op_state state = op_sample_state(builder->profile, sample);
	struct thread *thread = thread_of(builder, sample);

	if (!thread)
		return false;
	thread->has_program |= task->application != OP_NONE;
	thread->in_workload |= task->is_target && !task->requester && op_event_is_of_waits(event);
	thread->has_totals |= !!(event->sees & OP_SEES_TOTALS);
	thread->ends_as_ours |= (event->sees & OP_SEES_TOTALS) && op_is_own_command(task->command);
	if (event->sees & OP_SEES_TOTALS)
		thread->total[state] += op_sample_weight(sample);
	else if (is_sampled(event))
		thread->sampled[state] += amount_of(builder, sample);
	else
		thread->whole[state] += op_sample_weight(sample);
	return true;
}

static bool seems_idle(const struct builder *builder, const struct thread *thread,
		       const struct op_sample_row *row)
{
	const struct op_profile *profile = builder->profile;
	const struct op_detail_row *detail = op_sample_detail(profile, row);

	if (!detail || detail->state != OP_STATE_ASLEEP ||
	    profile->session.tasks.items[row->task].requester)
		return false;
	if (!thread->has_program || (row->flags & OP_WALL_UNFINISHED) ||
	    op_is_own_command(profile->session.tasks.items[row->task].command))
		return true;
	/* perf's recordings may have no wakers at all, and sums in place of waits. */
	if (detail->cause_task == OP_NONE &&
	    profile->session.runs.items[thread->key.run].is_imported)
		return false;
	return op_sample_weight(row) / MAX(row->count, 1) >= IDLE_SLEEP_NS &&
		(detail->cause_task == OP_NONE ||
		 (detail->cause_flags & OP_CONTEXT_MASK) != OP_CONTEXT_TASK);
}

/* The command's process is ours until it has made its exec. */
static bool is_of_workload(const struct op_profile *profile, const struct thread *thread,
			   const struct op_sample_row *row)
{
	const struct op_task_row *task = &profile->session.tasks.items[row->task];

	return (task->requester && task->is_target) ||
		(thread->in_workload &&
		 (thread->ends_as_ours || !op_is_own_command(task->command)));
}

static bool add_row(struct builder *builder, const struct op_sample_row *sample)
{
	struct op_profile *profile = builder->profile;
	const struct op_event_row *event = event_of(builder, sample);
	enum op_state state = op_sample_state(profile, sample);
	struct thread *thread = thread_of(builder, sample);
	u64 rest = thread->total[state] - MIN(thread->whole[state], thread->total[state]);
	struct op_sample_row row = *sample;

	if (op_event_is_of_waits(event))
		row.flags = sample->flags & OP_WAIT_UNFINISHED ? OP_WALL_UNFINISHED : 0;
	if (event->sees & OP_SEES_TOTALS) {
		/*
		 * The total is no single wait, and a second row of it must not add the rest again.
		 */
		profile->session.details.items[row.detail].longest = 0;
		row.weight = thread->sampled[state] > 0 ? 0 : rest;
		thread->whole[state] += row.weight;
	} else if (is_sampled(event)) {
		double scale = thread->has_totals ? (double)rest / thread->sampled[state] : 1;

		row.weight = thread->sampled[state] > 0 ?
			llround(amount_of(builder, sample) * scale) :
			0;
		row.flags |= state != OP_STATE_RUNNING ? OP_WALL_ESTIMATED : 0;
	}
	row.event = builder->runs[event->run].wall;
	row.flags |= is_of_workload(profile, thread, &row) ? OP_WALL_IN_WORKLOAD : 0;
	row.flags |= seems_idle(builder, thread, &row) ? OP_WALL_IDLE : 0;
	profile->wall.has_workload |= thread->in_workload;
	return !row.weight || op_array_push(&profile->wall.samples, row);
}

struct op_error *op_wall_time_build(struct op_profile *profile)
{
	_cleanup_free_ struct run_events *runs =
		calloc(profile->session.runs.count + 1, sizeof(*runs));
	struct builder builder = { profile, runs, OP_TABLE(struct thread) };
	bool whole = true;

	if (!runs)
		return op_error_no_memory();
	profile->wall.is_recorded = find_events(&builder);
	if (!profile->wall.is_recorded && profile->query->states)
		return op_error_hint(
			op_error_new("%s has no waits", op_profile_last_run(profile)->path),
			"record with 'opcontrol --run --off-cpu', 'operf --off-cpu' or 'perf sched record -g'");
	if (!profile->wall.is_recorded ||
	    !(profile->query->states || op_query_has(profile->query, OP_REPORT_WALL_TIME_TOO)))
		return NULL;
	op_array_for_each(sample, &profile->session.samples)
		whole = whole && (!counts(&builder, sample) || add_up(&builder, sample));
	op_array_for_each(sample, &profile->session.samples)
		whole = whole && (!counts(&builder, sample) || add_row(&builder, sample));
	op_table_clear(&builder.threads);
	return whole && op_scheduler_frames_drop(profile) ? NULL : op_error_no_memory();
}
