// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/session_dir.h"
#include "tools/opcontrol/options.h"

#define MAX_SECONDS 1e9
#define MAX_REPEATS 1000

enum {
	OPTION_SETUP = OP_ACTIONS_END,
	OPTION_DURATION,
	OPTION_DELAY,
	OPTION_USER,
	OPTION_REPEAT,
	OPTION_XEN,
	OPTION_ACTIVE_DOMAINS,
	OPTION_NOTE_TABLE_SIZE,
	OPTION_S390_BUFFER_SIZE,
	OPTION_SPU,
};

static const struct op_option options[] = {
	{ .help = "One profile, from start to report" },
	{ OP_ACTION_RUN, "run", NULL,
	  "profile the whole system while COMMAND runs, into ./" OP_LOCAL_SESSION_DIR },
	{ OPTION_DURATION, "duration", "SECONDS", "sample for this long" },
	{ OPTION_DELAY, "delay", "SECONDS", "wait this long before sampling" },
	{ OP_RECORD_PID, OP_PID_OPTION },
	{ OP_RECORD_CGROUP, OP_CGROUP_OPTION },
	{ OPTION_USER, "user", "NAME", "run COMMAND as this user, not as root" },
	{ OP_RECORD_OFF_CPU, OP_OFF_CPU_OPTION },
	{ OP_RECORD_LOCKS, OP_LOCKS_OPTION },
	{ OP_RECORD_CALLS, OP_CALLS_OPTION },
	{ OP_RECORD_DEFERRED, OP_DEFERRED_OPTION },
	{ OP_RECORD_MEMORY, OP_MEMORY_OPTION },
	{ OP_RECORD_FIELD, OP_FIELD_OPTION },
	{ OP_RECORD_WEIGHT, OP_WEIGHT_OPTION },
	{ OPTION_REPEAT, "repeat", "N", "record N runs, whose spread opreport --diff uses" },
	{ .help = "A flight recorder, with --start or --run; it takes --off-cpu, --locks and --calls too" },
	OP_FLIGHT_OPTIONS,
	{ OP_ACTION_SNAPSHOT, "snapshot", "[NAME]",
	  "save them now, as NAME or as the next incident" },
	{ .help = "Settings" },
	{ OP_RECORD_SAMPLER, OP_SAMPLER_OPTION },
	{ OP_RECORD_FREQUENCY, OP_FREQUENCY_OPTION },
	{ OP_SET_EVENT, "event", "SPEC",
	  "NAME:COUNT:UNITMASK:KERNEL:USER, or default; a NAME may be kprobe:FUNC or 'kmem:*'" },
	{ OP_SET_CALLGRAPH, "callgraph", "DEPTH",
	  "callers to keep, up to 127 (default: 0; with --run, 127)" },
	{ OP_RECORD_UNWIND, OP_UNWIND_OPTION },
	{ OP_SET_UNWIND_MEMORY, "unwind-memory", "MIB",
	  "what the module may take for those tables (default: 64)" },
	{ OP_SET_CPU, "cpu", "LIST", "sample only these CPUs (default: all)" },
	{ OP_SET_NMI_CLOCK, "nmi-clock", "NAME",
	  "what drives nmi-timer: auto (default), hpet, pit, counter or pacer" },
	{ OP_SET_PACER_CPU, "pacer-cpu", "N", "the CPU that is the pacer (default: auto)" },
	{ OP_SET_IMAGE_PATH, "image-path", "DIRS", "look here first for the files of modules" },
	{ OP_SET_SESSION_DIR, "session-dir", "DIR",
	  "or --output: where sessions go (without --run: " OP_SYSTEM_SESSION_DIR ")" },
	{ OP_SET_SESSION_DIR, "output", "DIR", NULL },
	{ OP_SET_CPU_BUFFER_SIZE, "cpu-buffer-size", "N",
	  "each CPU's buffer, in samples without stacks (default: 8192 a kHz, and 24576 more with --off-cpu, --locks, --memory or --keep)" },
	{ .help = "In the background" },
	{ OP_ACTION_START, "start", NULL, "start sampling" },
	{ OP_SET_TIMELINE, "timeline", "[yes|no]",
	  "keep times and find stalls, as --run does; the session then grows" },
	{ OP_ACTION_STOP, "stop", NULL, "stop sampling" },
	{ OP_ACTION_SAVE, "save", "NAME", "keep the current session as NAME" },
	{ OP_ACTION_DEINIT, "deinit", NULL, "shut down, unmount and unload" },
	{ OP_ACTION_STATUS, "status", NULL, "show the state and the settings" },
	{ OP_ACTION_CHECK, "check", NULL, "try each sampler and clock on a load of known shares" },
	{ OP_CLASSIC, .help = "Step by step, as in OProfile" },
	{ OP_ACTION_INIT, "init", NULL, "load the module and mount " OP_MOUNT_POINT },
	{ OPTION_SETUP, "setup", NULL, "save the settings that follow (this word is optional)" },
	{ OP_ACTION_START_DAEMON, "start-daemon", NULL,
	  "start the daemon, but take no samples yet" },
	{ OP_ACTION_DUMP, "dump", NULL, "write all samples so far to the session" },
	{ OP_ACTION_SHUTDOWN, "shutdown", NULL, "stop sampling, and end the daemon" },
	{ OP_ACTION_RESET, "reset", NULL, "drop the current session" },
	{ OP_ACTION_LIST_EVENTS, "list-events", NULL, "list this machine's events" },
	{ 'V', "verbose", "[LIST]", "have the daemon log its counts of samples" },
	{ OP_SET_SEPARATE, "separate", "LIST", "none (default), lib, kernel, thread, cpu or all" },
	{ OP_SET_IMAGE, "image", "PATHS", "keep only the samples of these images (default: all)" },
	{ OP_SET_VMLINUX, "vmlinux", "FILE",
	  "the kernel's file, for source lines; names need none" },
	{ OP_SET_NO_VMLINUX, "no-vmlinux", NULL, "forget that file" },
	{ OP_SET_BUFFER_SIZE, "buffer-size", "WORDS", "the event buffer (default: 131072)" },
	{ OP_SET_BUFFER_WATERSHED, "buffer-watershed", "WORDS",
	  "wake the daemon when this much is left (default: 32768)" },
	{ OP_SET_KERNEL_RANGE, "kernel-range", "START,END", NULL },
	{ OPTION_XEN, "xen", "FILE", NULL },
	{ OPTION_ACTIVE_DOMAINS, "active-domains", "LIST", NULL },
	{ OPTION_NOTE_TABLE_SIZE, "note-table-size", "N", NULL },
	{ OPTION_S390_BUFFER_SIZE, "s390hwsampbufsize", "N", NULL },
	{ OPTION_SPU, "spu", "[N]", NULL },
	{}
};

static const struct op_program program = {
	.name = "opcontrol",
	.usage =
		"--run [OPTION]... [-- COMMAND [ARGUMENT]...]\n   or: opcontrol ACTION | SETTING...\nProfile the whole system, through the oprofile module.",
	.examples =
		"  sudo opcontrol --run -- make -j8\n"
		"  sudo opcontrol --run --off-cpu -- ./slow-client\n"
		"  sudo opcontrol --run --calls=syscalls -- ./slow-client\n"
		"  sudo opcontrol --run --memory --duration=10\n"
		"  sudo opcontrol --run --keep=30 --save-on=stall:25ms -- ./load\n"
		"  sudo opcontrol --run --duration=2 --cpu=0-1\n"
		"  sudo opcontrol --start --callgraph=32; ./load; sudo opcontrol --shutdown; opreport -l",
	.options = options,
	.runs_command = true,
	.help_on_stderr = true,
};

static struct op_error *set_action(struct op_request *request, const struct op_argument *argument)
{
	enum op_action action = argument->key;

	if (action == OP_ACTION_SAVE || action == OP_ACTION_SNAPSHOT)
		request->save_name = argument->value;
	if (action == OP_ACTION_SAVE && request->action == OP_ACTION_RUN)
		return NULL;
	if (request->action && !(action == OP_ACTION_RUN && request->action == OP_ACTION_SAVE))
		return op_error_verbatim("Option \"--%s\" not valid with other options.",
					 argument->name);
	request->action = action;
	request->action_name = argument->name;
	return NULL;
}

static struct op_error *set_run_option(struct op_request *request,
				       const struct op_argument *argument)
{
	if (argument->key >= OP_RECORD_OFF_CPU && argument->key != OP_RECORD_MEMORY)
		request->keep_option = argument->name;
	else
		request->run_option = argument->name;
	switch (argument->key) {
	case OPTION_DURATION:
		return op_argument_decimal(argument, 0.001, MAX_SECONDS, &request->duration);
	case OPTION_DELAY:
		return op_argument_decimal(argument, 0, MAX_SECONDS, &request->delay);
	case OP_RECORD_PID ... OP_RECORD_LOCKS:
		return op_recording_option(&request->options, argument->key, argument);
	case OPTION_REPEAT:
		return op_argument_number(argument, 1, MAX_REPEATS, &request->repeat);
	default:
		request->user = argument->value;
		return NULL;
	}
}

static struct op_error *gone(const struct op_argument *argument, const char *what)
{
	return op_error_hint(
		op_error_new("--%s is not supported: it was for %s", argument->name, what),
		"leave it out");
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct op_request *request = context;

	switch (argument->key) {
	case 's':
	case 'd':
	case 't':
	case 'h':
	case 'l':
	case OP_ACTION_INIT ... OP_ACTION_RUN:
		return set_action(request, argument);
	case OP_RECORD_PID ... OP_RECORD_LOCKS:
	case OPTION_DURATION ... OPTION_REPEAT:
		return set_run_option(request, argument);
	case OP_FLIGHT_KEEP ... OP_FLIGHT_SPACE:
		return op_flight_option(&request->flight, argument);
	case OPTION_SETUP:
		request->setup = true;
		return NULL;
	case 'V':
		request->verbose = true;
		return NULL;
	case OPTION_XEN:
	case OPTION_ACTIVE_DOMAINS:
		return strcmp(argument->value, "none") != 0 ? gone(argument, "Xen") : NULL;
	case OPTION_NOTE_TABLE_SIZE:
		return gone(argument, "Linux 2.4");
	case OPTION_S390_BUFFER_SIZE:
		return gone(argument, "s390");
	case OPTION_SPU:
		return gone(argument, "Cell");
	default:
		return op_array_push(&request->changes, *argument) ? NULL : op_error_no_memory();
	}
}

static struct op_error *check_run(const struct op_request *request)
{
	if (!request->command && !request->duration && !request->options.pid &&
	    !request->options.cgroup)
		return op_error_hint(op_error_new("--run needs something to last for"),
				     "add '-- COMMAND', --duration=SECONDS or --pid=PID");
	if (request->command && request->options.pid)
		return op_error_hint(op_error_new("--pid does not go with a command"),
				     "give one of them, or --pid with --duration");
	if (request->options.cgroup && request->options.pid)
		return op_error_hint(op_error_new("--pid does not go with --cgroup"),
				     "give one of them");
	if (request->user && !request->command)
		return op_error_hint(op_error_new("--user needs a command to run"),
				     "add '-- COMMAND'");
	if (request->repeat > 1 && !request->command && !request->duration)
		return op_error_hint(op_error_new("--repeat needs something to repeat"),
				     "add --duration=SECONDS");
	return NULL;
}

/* The session directory may go with any action, as it says which session is meant. */
static bool changes_more_than_the_directory(const struct op_request *request)
{
	op_array_for_each(change, &request->changes) {
		if (change->key != OP_SET_SESSION_DIR)
			return true;
	}
	return request->setup;
}

static struct op_error *check_flight(const struct op_request *request, bool starts)
{
	const struct op_flight_options *flight = &request->flight;

	if (!flight->keep_ns && (flight->nr_triggers || flight->space_mib))
		return op_error_hint(
			op_error_new("--%s is for a flight recorder",
				     flight->nr_triggers ? "save-on" : "incident-space"),
			"add --keep=SECONDS");
	if (flight->keep_ns && !starts && request->action != OP_ACTION_RUN)
		return op_error_hint(op_error_new("--keep is no setting that is saved"),
				     "give it with --start or --run");
	if (flight->keep_ns && (request->options.memory || request->repeat > 1))
		return op_error_hint(
			op_error_new("--%s is about a whole run, so it does not go with --keep",
				     request->options.memory ? "memory" : "repeat"),
			"leave one of them out");
	if (!flight->keep_ns && request->keep_option && request->action != OP_ACTION_RUN)
		return op_error_hint(
			op_error_new("--%s is an option of --run", request->keep_option),
			"add --run, or --start --keep=SECONDS");
	return NULL;
}

static struct op_error *check(const struct op_request *request)
{
	bool starts =
		request->action == OP_ACTION_START || request->action == OP_ACTION_START_DAEMON;
	struct op_error *err = check_flight(request, starts);

	if (err || request->action == OP_ACTION_RUN)
		return err ?: check_run(request);
	if (request->command)
		return op_error_verbatim("Unknown option \"%s\". See opcontrol --help",
					 request->command[0]);
	if (request->run_option)
		return op_error_hint(
			op_error_new("--%s is an option of --run", request->run_option),
			"add --run");
	if (request->verbose && !starts)
		return op_error_verbatim(
			"Option \"--verbose\" may only be used with \"--start\" or \"--start-daemon\"");
	if (request->action && !starts && changes_more_than_the_directory(request))
		return op_error_verbatim("Option \"--setup\" not valid with \"--%s\".",
					 request->action_name);
	if (!request->action && !request->changes.count)
		return op_error_verbatim("No options specified for --setup.");
	return NULL;
}

struct op_error *op_request_parse(struct op_request *request, int argc, char **argv)
{
	struct op_parsed parsed;
	struct op_error *err;

	*request = (struct op_request){ .repeat = 1, .done = argc < 2 };
	if (request->done) {
		op_options_print_help(&program, NULL, stderr);
		return NULL;
	}
	err = op_options_parse(&program, argc, argv, handle, request, &parsed);
	request->done = parsed.done;
	request->command = parsed.command;
	request->by_letter = strlen(argv[1]) == 2;
	return err || request->done ? err : check(request);
}

struct op_error *op_request_apply(const struct op_request *request, struct op_settings *settings)
{
	settings->setup.verbose = request->verbose;
	op_array_for_each(change, &request->changes) {
		struct op_error *err = op_settings_change(settings, change);

		if (err)
			return err;
	}
	return NULL;
}
