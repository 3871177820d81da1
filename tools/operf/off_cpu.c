// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <sched.h>

#include "lib/base/file.h"
#include "lib/events/field.h"
#include "lib/events/open.h"
#include "lib/events/sources.h"
#include "tools/operf/off_cpu.h"

static bool can_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	_cleanup_close_ int fd = -1;

	attr.disabled = 1;
	fd = op_perf_open(&attr, pid, cpu);
	return fd >= 0;
}

/* Sets *@offset to that of @field in the tracepoint's raw data. */
static bool describe_tracepoint(struct perf_event_attr *attr, const char *name, const char *field,
				u32 *offset)
{
	_cleanup_free_ char *format = op_tracepoint_format(name);
	struct op_event event = {};

	*offset = OP_PLACE_OFFSET(op_format_place(format, field));
	if (!op_tracepoint_find(&event, name) || !*offset)
		return false;
	*attr = (struct perf_event_attr){ .type = event.type,
					  .config = event.config[0],
					  .sample_period = 1,
					  .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW };
	return can_open(*attr, -1, sched_getcpu());
}

void op_off_cpu_choose(struct op_off_cpu_events *events, struct op_perf_translator *translator)
{
	struct op_recording *recording = translator->recording;

	events->has_waking = describe_tracepoint(&events->waking, "sched:sched_waking", "pid",
						 &translator->woken_offset) &&
		describe_tracepoint(&events->switching, "sched:sched_switch", "prev_state",
				    &translator->state_offset);
	if (events->has_waking)
		return;
	events->switching = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
						      .sample_period = 1,
						      .sample_type = PERF_SAMPLE_CALLCHAIN };
	op_recording_note(
		recording,
		"waits have no wakers, and 'asleep' includes blocked time and the delay after a wake-up, as the scheduler's tracepoints could not be used; be root, with tracefs mounted");
	if (can_open(events->switching, 0, -1))
		return;
	events->switching.config = PERF_COUNT_SW_DUMMY;
	events->switching.exclude_kernel = 1;
	op_recording_note(
		recording,
		"waits have no stacks, as this user may not see into the kernel; set kernel.perf_event_paranoid=1");
}

static enum op_state state_in(const char *stat_path)
{
	const char *end_of_name;
	char text[128] = "";

	op_read_file(stat_path, text, sizeof(text));
	end_of_name = strrchr(text, ')');
	if (!end_of_name || !end_of_name[1] || strchr("ZX", end_of_name[2]))
		return OP_NR_STATES;
	return end_of_name[2] == 'R'  ? OP_STATE_RUNNING :
		end_of_name[2] == 'D' ? OP_STATE_BLOCKED :
					OP_STATE_ASLEEP;
}

void op_off_cpu_find_threads(struct op_switches *switches, pid_t pid, u64 time)
{
	char pattern[48] = "/proc/[0-9]*/task/*/stat";
	glob_t paths = {};

	if (pid)
		snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/stat", pid);
	glob(pattern, GLOB_NOSORT, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		enum op_state state = state_in(paths.gl_pathv[i]);
		struct op_sighting thread = { .time = time };
		char *rest;

		thread.pid = strtoul(paths.gl_pathv[i] + strlen("/proc/"), &rest, 10);
		thread.tid = strtoul(rest + strlen("/task/"), NULL, 10);
		if (state != OP_NR_STATES)
			op_switches_begin(switches, &thread, state);
	}
	globfree(&paths);
	op_recording_note(
		switches->recording,
		"waits that began before operf did have no stacks; opcontrol --run --off-cpu has those too");
}
