// SPDX-License-Identifier: GPL-2.0-or-later
/* Records through perf_event_open(), where no module can be loaded. */
#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/base/workload.h"
#include "lib/render/summary.h"
#include "lib/symbols/finder.h"
#include "tools/operf/source.h"

#define READ_INTERVAL (100 * NSEC_PER_MSEC)

/* About 1000 Hz, and out of step with what runs each millisecond. */
#define DEFAULT_PERIOD_NS 1013171

struct request {
	struct op_event_list events;
	const char *session_dir;
	const char *vmlinux;
	unsigned int separate;
	u64 pid;
	bool system_wide, callgraph, append, verbose;
};

static const struct op_option options[] = {
	{ .help = "What to profile (a command, or one of these)" },
	{ 'p', "pid", "PID", "this process, until it ends or Ctrl-C" },
	{ 's', "system-wide", NULL, "everything, until Ctrl-C" },
	{ .help = "Options" },
	{ 'e', "events", "LIST", "each as NAME:COUNT:UNITMASK:KERNEL:USER (default: cycles)" },
	{ 'g', "callgraph", NULL, "keep stacks" },
	{ 't', "separate-thread", NULL, "reports show threads apart" },
	{ 'c', "separate-cpu", NULL, "reports show CPUs apart" },
	{ 'k', "vmlinux", "FILE", "the kernel's file, for source lines; names need none" },
	{ 'd', "session-dir", "DIR", "default: ./" OP_LOCAL_SESSION_DIR },
	{ 'a', "append", NULL, "add to the current session, and keep the previous one" },
	{ 'V', "verbose", "LIST", "show the events in use" },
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
		return op_event_list_add(&request->events, argument->value, true, OP_MAX_COUNTERS);
	case 'p':
		return op_argument_number(argument, 1, INT_MAX, &request->pid);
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

static void describe_run(struct request *request, struct op_recording *recording)
{
	recording->run.sampler = OP_PERF_SAMPLER;
	recording->run.separate = request->separate;
	recording->run.depth = request->callgraph ? OP_MAX_DEPTH : 0;
	recording->run.only_pid = (s64)request->pid;
	for (size_t i = 0; i < request->events.count; i++) {
		struct op_event *event = &request->events.items[i];

		if (!event->count_given && !strcmp(event->name, "cpu-clock"))
			event->count = DEFAULT_PERIOD_NS;
		else if (!event->count_given && !strcmp(event->name, "cycles") &&
			 recording->run.cpu_khz)
			event->count = recording->run.cpu_khz | 1;
		recording->events[i] =
			(struct op_event_row){ .name = event->name,
					       .count = (s64)event->count,
					       .period = (s64)event->count,
					       .unit_mask = (s64)event->unit_mask,
					       .is_hardware =
						       op_event_type_is_hardware(event->type) };
		if (request->verbose)
			fprintf(stderr,
				"operf: %s every %" PRIu64 ": type %u, config %#" PRIx64 "\n",
				event->name, event->count, event->type, event->config[0]);
	}
}

static struct op_error *follow(struct op_perf_source *source, struct op_workload *workload)
{
	struct op_recording *recording = source->recording;
	int flush_seconds = OP_FIRST_FLUSH_SECONDS;
	s64 flush_due = op_now() + flush_seconds * NSEC_PER_SEC;
	struct op_error *err = NULL;

	while (!err && op_workload_wait(workload, op_now() + READ_INTERVAL, source->epoll)) {
		err = op_perf_source_read(source, false);
		err = err ?: op_inspector_collect(recording->inspector);
		if (err || (op_now() < flush_due && !op_collector_is_full(&recording->collector)))
			continue;
		err = op_recording_flush(recording) ?:
			op_inspector_ask_processes(recording->inspector, recording->run.started);
		flush_seconds = op_next_flush_seconds(flush_seconds);
		flush_due = op_now() + flush_seconds * NSEC_PER_SEC;
	}
	/* A failure of ours is no reason to end the command. */
	if (workload->command)
		op_workload_wait(workload, OP_FOR_EVER, -1);
	return err ?: op_perf_source_read(source, true);
}

static struct op_error *record(const struct request *request, struct op_recording *recording,
			       struct op_workload *workload)
{
	_cleanup_free_ char *vmlinux = request->vmlinux ? op_absolute_path(request->vmlinux) : NULL;
	_cleanup_(op_layout_deinit) struct op_layout layout = { .top = -1, .samples = -1 };
	struct op_error *trouble = NULL, *err = op_workload_fork(workload);
	_cleanup_(op_perf_source_close) struct op_perf_source source = {
		.recording = recording,
		.events = &request->events,
		.kernel_name = vmlinux ?: "vmlinux",
		.pid = workload->pid,
		.at_exec = workload->command,
		.callgraph = request->callgraph,
	};

	err = err ?: op_perf_source_open(&source);
	err = err ?: op_layout_init(&layout, request->session_dir, true);
	err = err ?: request->append ? NULL : op_layout_rotate(&layout);
	err = err ?: op_recording_open(recording, &layout);
	if (err)
		return err;
	if (!workload->command)
		fprintf(stderr, "operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n",
			getpid());
	fputs("operf: Profiler started\n", stderr);
	err = op_workload_release(workload) ?: follow(&source, workload);
	err = err ?: op_recording_close(recording, &trouble);
	if (!err)
		fputs("\nProfiling done.\n", stderr);
	return op_error_first(err, trouble);
}

static struct op_error *serve(struct request *request, char **command, int *status)
{
	_cleanup_free_ char *description = command ? op_shell_quote(command) :
		request->pid			   ? op_format("--pid=%" PRIu64, request->pid) :
						     strdup("--system-wide");
	_cleanup_(op_workload_deinit) struct op_workload workload;
	_cleanup_(op_recording_deinit) struct op_recording recording = {};
	struct op_error *err = op_workload_init(&workload, command, NULL, (pid_t)request->pid);

	err = err ?: op_event_list_adapt(&request->events, stderr);
	err = err ?: op_recording_init(&recording, OP_SEPARATE_ALL);
	if (!err) {
		describe_run(request, &recording);
		recording.run.command = description;
		err = record(request, &recording, &workload) ?:
			op_summary_print(request->session_dir, OP_CURRENT, stdout);
	}
	*status = workload.status;
	return err;
}

int main(int argc, char **argv)
{
	static struct request request = { .session_dir = OP_LOCAL_SESSION_DIR,
					  .separate = OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);
	int status = EXIT_SUCCESS, failure;

	op_output_handle_signals();
	if (!err && !parsed.done && !!parsed.command + !!request.pid + request.system_wide != 1)
		err = op_error_hint(op_error_new("say one thing to profile"),
				    "give a command, --pid=PID or --system-wide");
	if (!err && !parsed.done)
		err = serve(&request, parsed.command, &status);
	failure = op_error_exit_status(op_output_finish_stdout(err), program.name);
	return status ?: failure;
}
