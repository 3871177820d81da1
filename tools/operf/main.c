// SPDX-License-Identifier: GPL-2.0-or-later
/* Records through perf_event_open(), where no module can be loaded. */

#include "lib/base/cgroup.h"
#include "lib/base/file.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/base/unwinder.h"
#include "lib/base/workload.h"
#include "lib/collect/recorder.h"
#include "lib/driver/recording_options.h"
#include "lib/render/summary.h"
#include "lib/symbols/finder.h"
#include "tools/operf/source.h"

#define READ_INTERVAL (100 * NSEC_PER_MSEC)

/*
 * User space cannot vary a period from sample to sample. So we make it a little longer than was
 * asked for. The samples then sweep across work that repeats at the round figure, once in about 21.
 * A slower sweep is cut short by each preemption, and gives noisier shares than chance would.
 */
#define STRETCHED_SECOND_NS 1047213000

struct request {
	struct op_event_list events;
	const char *session_dir;
	const char *vmlinux;
	unsigned int separate;
	struct op_recording_options options; /* its unwinder is -1 if none was chosen */
	bool system_wide, callgraph, append, verbose;
};

static const struct op_option options[] = {
	{ .help = "What to profile (a command, or one of these until it ends or Ctrl-C)" },
	{ 'p', OP_PID_OPTION },
	{ 's', "system-wide", NULL, "everything; with a command, while that runs" },
	{ OP_RECORD_CGROUP, OP_CGROUP_OPTION },
	{ .help = "Options" },
	{ 'e', "events", "LIST", "each as NAME:COUNT:UNITMASK:KERNEL:USER (default: cycles)" },
	{ OP_RECORD_FIELD, OP_FIELD_OPTION },
	{ OP_RECORD_WEIGHT, OP_WEIGHT_OPTION },
	{ 'F', "frequency", "HZ", "samples a second, for each event that is given no count" },
	{ 'g', "callgraph", NULL, "keep stacks" },
	{ OP_RECORD_UNWIND, "unwind", "HOW",
	  "keep stacks, by eh (the files' tables; default) or fp (frame pointers; default with -s)" },
	{ OP_RECORD_OFF_CPU, OP_OFF_CPU_OPTION },
	{ 't', "separate-thread", NULL, "reports show threads apart" },
	{ 'c', "separate-cpu", NULL, "reports show CPUs apart" },
	{ 'k', "vmlinux", "FILE", "the kernel's file, for source lines; names need none" },
	{ 'd', "session-dir", "DIR", "or --output; default: ./" OP_LOCAL_SESSION_DIR },
	{ 'd', "output", "DIR", NULL },
	{ 'a', "append", NULL, "add to the current session, and keep the previous one" },
	{ 'V', "verbose", "LIST", "show the events in use, and the size of the rings" },
	{ 'l', "lazy-conversion", NULL, NULL },
	{}
};

static const struct op_program program = {
	.name = "operf",
	.usage =
		"[OPTION]... [COMMAND [ARGUMENT]...]\nProfile without the module, and without root's rights where the kernel allows.",
	.examples = "  operf -g make -j8\n  operf -e page-faults:1 ./load",
	.options = options,
	.runs_command = true,
};

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	switch (argument->key) {
	case 'e':
		return op_event_list_add(&request->events, argument->value, true);
	case 'p':
		return op_recording_option(&request->options, OP_RECORD_PID, argument);
	case 'F':
		return op_recording_option(&request->options, OP_RECORD_FREQUENCY, argument);
	case OP_RECORD_CGROUP:
		request->system_wide = true;
		return op_recording_option(&request->options, argument->key, argument);
	case OP_RECORD_OFF_CPU:
	case OP_RECORD_UNWIND:
		request->callgraph = true;
		return op_recording_option(&request->options, argument->key, argument);
	case OP_RECORD_FIELD:
	case OP_RECORD_WEIGHT:
		return op_recording_option(&request->options, argument->key, argument);
	case 'k':
		request->vmlinux = argument->value;
		return op_check_running_vmlinux(argument->value);
	case 'd':
		request->session_dir = argument->value;
		return NULL;
	case 'l':
		fputs("operf: --lazy-conversion is not needed, and is not used: nothing is converted\n",
		      stderr);
		return NULL;
	default:
		request->separate |= argument->key == 't' ? OP_SEPARATE_THREAD :
			argument->key == 'c'		  ? OP_SEPARATE_CPU :
							    0;
		request->system_wide |= argument->key == 's';
		request->callgraph |= argument->key == 'g';
		request->append |= argument->key == 'a';
		request->verbose |= argument->key == 'V';
		return NULL;
	}
}

/* Tables need a copy of each sample's stack. For a whole machine, the user has to ask for that. */
static bool unwinds_by_tables(const struct request *request)
{
	if (request->options.unwinder >= 0)
		return request->options.unwinder == OP_UNWINDER_TABLES;
	return request->callgraph && !request->system_wide;
}

/* Returns false if the rate can be had only by having the kernel vary the event's count. */
static bool choose_count(const struct request *request, const struct op_run *run,
			 struct op_event *event)
{
	enum op_unit unit = op_event_unit(event->name);
	u64 hz = request->options.frequency;
	u64 ns = STRETCHED_SECOND_NS / (hz ?: OP_DEFAULT_FREQUENCY);

	if ((hz && unit == OP_UNIT_NANOSECONDS) || !strcmp(event->name, "cpu-clock"))
		event->count = ns;
	else if (!strcmp(event->name, "cycles") && run->cpu_khz)
		event->count = ns * run->cpu_khz / NSEC_PER_MSEC;
	else
		return !hz;
	return true;
}

static void describe_run(struct request *request, struct op_recording *recording)
{
	recording->run.sampler = OP_PERF_SAMPLER;
	recording->run.separate = request->separate;
	recording->run.depth = request->callgraph ? OP_MAX_DEPTH : 0;
	recording->run.frequency = (s64)request->options.frequency;
	recording->run.only_pid = (s64)request->options.pid;
	recording->collector.keeps_times = true;
	if (request->options.off_cpu)
		op_recording_keep_waits(recording);
	for (size_t i = 0; i < request->events.count; i++) {
		struct op_event *event = &request->events.items[i];
		struct op_event_row *row = &recording->events[i];
		bool varies = !event->count_given && !choose_count(request, &recording->run, event);

		*row = (struct op_event_row){ .name = event->name,
					      .count = varies ? 0 : (s64)event->count,
					      .period = varies ? 1 : (s64)event->count,
					      .is_weighted = varies,
					      .unit_mask = (s64)event->unit_mask,
					      .is_hardware = op_event_type_is_hardware(event->type),
					      .unit = op_event_unit(event->name) };
		/* This count follows the clock speed, and must not keep two runs apart. */
		if (!event->count_given && !strcmp(event->name, "cycles") &&
		    recording->run.cpu_khz) {
			row->count = 0;
			recording->run.frequency = recording->run.frequency ?: OP_DEFAULT_FREQUENCY;
		}
		if (!i && !op_recording_keeps_waits(recording))
			op_collector_set_period(&recording->collector,
						row->unit == OP_UNIT_NANOSECONDS ?
							row->period :
							NSEC_PER_SEC / OP_DEFAULT_FREQUENCY);
		/* A record has no more of a context than whether the CPU was idle. */
		row->sees =
			OP_SEES_IDLE | OP_SEES_STACKS | op_event_sight(row->unit, row->is_hardware);
		row->sees |=
			request->system_wide && !request->options.cgroup ? OP_SEES_ALL_TASKS : 0;
		row->sees |= unwinds_by_tables(request) ? OP_SEES_ROOTS : 0;
		if (request->verbose)
			fprintf(stderr,
				"operf: %s every %" PRIu64 ": type %u, config %#" PRIx64 "\n",
				event->name, event->count, event->type, event->config[0]);
	}
}

/* A failure to store part of the log early is no failure of the run, as the end tries again. */
static void collect_store(struct op_recorder *recorder)
{
	struct op_storing *storing = &recorder->storing;

	if (op_store_job_runs(&storing->job) && op_wait_readable(storing->job.result, 0) > 0)
		op_error_destroy(op_storing_collect(storing, recorder->writer));
}

static struct op_error *follow(struct op_recorder *recorder, struct op_perf_source *source,
			       struct op_workload *workload)
{
	struct op_recording *recording = &recorder->recording;
	struct op_error *err = NULL;

	op_recorder_set_sampling(recorder, true);
	while (!err && op_workload_wait(workload, op_now() + READ_INTERVAL, source->epoll)) {
		err = op_perf_source_read(source, false);
		err = err ?: op_inspector_collect(recording->inspector);
		err = err ?:
			op_inspector_ask_for_new_code(recording->inspector, recording->run.started);
		if (!err && op_recorder_flush_time(recorder) <= op_now()) {
			op_perf_source_measure_time(source);
			collect_store(recorder);
			err = op_recorder_flush(recorder);
		}
	}
	return err ?: op_perf_source_read(source, true);
}

static struct op_error *finish(struct op_recorder *recorder)
{
	struct op_error *trouble = NULL;
	struct op_error *err = op_recorder_conclude(recorder, true) ?:
		op_recorder_close(recorder, OP_CLOSE_PATIENCE_MS, &trouble);

	if (trouble)
		op_error_print(trouble, program.name, stderr);
	op_error_destroy(trouble);
	if (!err)
		fputs("\nProfiling done.\n", stderr);
	return err;
}

static struct op_error *record(const struct request *request, struct op_recorder *recorder,
			       struct op_session_dir *session_dir, struct op_workload *workload,
			       int cgroup)
{
	_cleanup_free_ char *vmlinux = request->vmlinux ? op_absolute_path(request->vmlinux) : NULL;
	struct op_error *err = op_workload_fork(workload);
	_cleanup_(op_perf_source_close) struct op_perf_source source = {
		.recording = &recorder->recording,
		.events = &request->events,
		.fields = { .field = request->options.field, .weight = request->options.weight },
		.kernel_name = vmlinux ?: "vmlinux",
		.pid = request->system_wide ? 0 : workload->pid,
		.cgroup = cgroup,
		.command_beside = request->system_wide ? workload->pid : 0,
		.at_exec = workload->command && !request->system_wide,
		.callgraph = request->callgraph,
		.unwinds = unwinds_by_tables(request),
		.off_cpu = request->options.off_cpu,
	};

	err = err ?: op_perf_source_open(&source);
	err = err ?: op_session_dir_init(session_dir, request->session_dir, true);
	err = err ?: op_recorder_prepare(recorder, session_dir, request->append);
	err = err ?: op_workload_check_alive(workload);
	if (err)
		return err;
	if (request->verbose)
		fprintf(stderr, "operf: each CPU has a ring of %zu KiB\n",
			source.ring_pages * sysconf(_SC_PAGESIZE) >> 10);
	if (!workload->command)
		fprintf(stderr, "operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			getpid());
	fputs("operf: Profiler started\n", stderr);
	err = op_workload_release(workload);
	if (err)
		return err;
	err = op_recorder_begin(recorder) ?: follow(recorder, &source, workload);
	/* A failure of ours is no reason to end the command. */
	if (workload->command)
		op_workload_wait(workload, OP_FOR_EVER, -1);
	return err ?: finish(recorder);
}

static struct op_error *serve(struct request *request, char **command, int *status)
{
	_cleanup_free_ char *description =
		command || request->options.pid || request->options.cgroup ?
		op_workload_describe(command, (pid_t)request->options.pid,
				     request->options.cgroup) :
		strdup("--system-wide");
	_cleanup_close_ int cgroup = -1;
	_cleanup_(op_workload_deinit) struct op_workload workload;
	_cleanup_(op_session_dir_deinit) struct op_session_dir session_dir = { .top = -1,
									       .samples = -1 };
	_cleanup_(op_recorder_deinit) struct op_recorder recorder = {};
	struct op_error *err =
		op_workload_init(&workload, command, NULL, (pid_t)request->options.pid);

	if (!err && request->options.cgroup)
		err = op_cgroup_open(request->options.cgroup, &cgroup, &(u64){ 0 });
	err = err ?: op_event_list_adapt(&request->events, stderr);
	err = err ?: op_recorder_init(&recorder, OP_SEPARATE_ALL);
	if (!err) {
		describe_run(request, &recorder.recording);
		recorder.recording.run.command = description;
		err = record(request, &recorder, &session_dir, &workload, cgroup) ?:
			op_summary_print(request->session_dir, OP_CURRENT, stdout);
	}
	*status = workload.status;
	return err;
}

static struct op_error *check(const struct request *request, bool has_command)
{
	bool all_have_counts = request->events.count;

	for (size_t i = 0; i < request->events.count; i++)
		all_have_counts &= request->events.items[i].count_given;
	if (!!request->options.pid == (has_command || request->system_wide))
		return op_error_hint(op_error_new("say one thing to profile"),
				     "give a command, --pid=PID, --cgroup=PATH or --system-wide");
	if (request->options.frequency && all_have_counts)
		return op_error_hint(
			op_error_new("--frequency does not go with a count for every event"),
			"leave one of them out");
	if (request->options.cgroup && request->options.off_cpu)
		return op_error_hint(op_error_new("--cgroup does not go with --off-cpu"),
				     "use --system-wide, and choose in the report with --cgroup");
	if (request->options.cgroup && !op_cgroups_serve_perf())
		return op_error_hint(
			op_error_new("--cgroup needs cgroup 2, with the controller perf_event"),
			"mount cgroup2, and unmount version 1's perf_event; or use opcontrol");
	return NULL;
}

int main(int argc, char **argv)
{
	static struct request request = { .session_dir = OP_LOCAL_SESSION_DIR,
					  .options.unwinder = -1,
					  .separate = OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);
	int status = EXIT_SUCCESS, failure;

	op_output_handle_signals();
	if (!err && !parsed.done)
		err = check(&request, parsed.command) ?: serve(&request, parsed.command, &status);
	failure = op_error_exit_status(op_output_finish_stdout(err), program.name);
	return status ?: failure;
}
