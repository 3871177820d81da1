// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <glob.h>
#include <oprofile/unwind_table.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"
#include "lib/driver/setup.h"
#include "lib/events/field.h"
#include "lib/events/sources.h"
#include "libdb/session.h"

#define MAX_RING_GROWTH 16
/* The room for the records of waits and locks, counted in rings of the default size. */
#define RINGS_FOR_WAITS 3
#define GUESSED_KHZ 2000000

static bool is_default_event(const struct op_setup *setup, unsigned int number)
{
	return !strcmp(setup->events[number], OP_DEFAULT_EVENT_NAME);
}

static struct op_error *parse_event(const struct op_setup *setup, unsigned int number,
				    struct op_event *ret)
{
	u64 hz = setup->options.frequency ?: OP_DEFAULT_FREQUENCY, khz;
	struct op_error *err;

	if (!is_default_event(setup, number))
		return op_event_parse(ret, setup->events[number], true);
	khz = op_events_have_counters() ? op_cpus_khz() ?: GUESSED_KHZ : 0;
	err = op_event_parse(ret, khz ? "cycles" : "cpu-clock", true);
	ret->count = (khz ? khz * 1000 : NSEC_PER_SEC) / hz;
	return err;
}

static struct op_field_search field_search(const struct op_setup *setup)
{
	return (struct op_field_search){ .field = setup->options.field,
					 .weight = setup->options.weight };
}

static struct op_field_places find_fields(struct op_field_search *search,
					  const struct op_event *event)
{
	_cleanup_free_ char *format = op_tracepoint_format(event->name);

	return op_field_search_in(search, format);
}

static struct op_error *check_event(const struct op_setup *setup, unsigned int number,
				    struct op_field_search *search, FILE *notices)
{
	struct op_event event;
	struct op_error *err = parse_event(setup, number, &event);
	char left_out[256];

	if (err)
		return err;
	find_fields(search, &event);
	if (op_event_type_is_hardware(event.type) && !op_events_have_counters()) {
		err = op_error_verbatim("You cannot specify any performance counter events");
		err = op_error_hint(
			err,
			"OProfile is in timer mode: this machine has no hardware counters for %s",
			event.name);
		return op_error_hint(err, "use --event=default, or a software event from ophelp");
	}
	if (event.cpus[0] && op_cpus_online_but(event.cpus, left_out, sizeof(left_out)))
		fprintf(notices, "opcontrol: only CPUs %s have %s; CPUs %s are left out\n",
			event.cpus, event.name, left_out);
	return NULL;
}

static struct op_error *check_cpus(const struct op_setup *setup)
{
	struct op_cpus possible, sampled;
	char list[256];

	if (!op_cpus_read(&possible, "possible"))
		return NULL;
	op_cpus_format(&possible, list, sizeof(list));
	sampled = possible;
	if (setup->cpus &&
	    (!op_cpus_parse(&sampled, setup->cpus) || !op_cpus_contain(&possible, &sampled)))
		return op_error_hint(
			op_error_new("--cpu=%s names CPUs that this machine does not have",
				     setup->cpus),
			"choose from %s, or say --cpu=all", list);
	if (setup->pacer_cpu >= 0 && !op_cpus_has(&sampled, setup->pacer_cpu))
		return op_error_hint(op_error_new("--pacer-cpu=%d is not among the sampled CPUs",
						  setup->pacer_cpu),
				     "choose from %s, or say --pacer-cpu=auto",
				     setup->cpus ?: list);
	return NULL;
}

static struct op_error *check_clock(const struct op_setup *setup)
{
	bool is_other_sampler = setup->nr_events || setup->options.sampler == OP_SAMPLER_TIMER ||
		setup->options.sampler == OP_SAMPLER_PMU;

	if (setup->pacer_cpu >= 0 && is_other_sampler)
		return op_error_hint(op_error_new("only the sampler nmi-timer has a pacer"),
				     "say --pacer-cpu=auto");
	if (setup->nmi_clock && is_other_sampler)
		return op_error_hint(
			op_error_new("only the sampler nmi-timer has a choice of clocks"),
			"say --nmi-clock=auto");
	if (setup->pacer_cpu >= 0 && setup->nmi_clock && setup->nmi_clock != OP_NMI_CLOCK_PACER)
		return op_error_hint(op_error_new("the clock %s has no pacer",
						  op_nmi_clock_names[setup->nmi_clock]),
				     "say --pacer-cpu=auto, or --nmi-clock=pacer");
	return NULL;
}

struct op_error *op_setup_check(const struct op_setup *setup, FILE *notices)
{
	struct op_error *err = check_cpus(setup);
	struct op_field_search search = field_search(setup);
	bool has_default = false;
	bool is_timer = setup->options.sampler == OP_SAMPLER_TIMER ||
		setup->options.sampler == OP_SAMPLER_NMI_TIMER;

	for (unsigned int i = 0; !err && i < setup->nr_events; i++) {
		err = check_event(setup, i, &search, notices);
		has_default |= is_default_event(setup, i);
	}
	err = err ?: op_field_search_end(&search);
	if (err)
		return err;
	if (setup->nr_events && is_timer)
		return op_error_hint(op_error_new("the sampler %s cannot count events",
						  op_sampler_names[setup->options.sampler]),
				     "say --sampler=auto, or --event=default");
	err = check_clock(setup);
	if (err)
		return err;
	if (setup->options.off_cpu && (setup->cpus || setup->image_filter))
		return op_error_hint(
			op_error_new(
				"%s follows threads wherever they go, so it does not go with %s",
				setup->options.calls		? "--calls" :
					setup->options.deferred ? "--deferred" :
								  "--off-cpu",
				setup->cpus ? "--cpu" : "--image"),
			"leave that out, and filter the report; or use --pid");
	if (setup->options.memory && (setup->cpus || setup->image_filter))
		return op_error_hint(
			op_error_new(
				"any CPU and any code may free memory, so --memory does not go with %s",
				setup->cpus ? "--cpu" : "--image"),
			"leave that out, and filter the report; or use --pid");
	if (setup->options.locks && (setup->cpus || setup->image_filter || setup->nr_events))
		return op_error_hint(
			op_error_new(
				"--locks needs the ticks of all CPUs, so it does not go with %s",
				setup->cpus		 ? "--cpu" :
					setup->nr_events ? "--event" :
							   "--image"),
			"leave that out, and filter the report; or use --pid");
	if (setup->buffer_size && setup->buffer_watershed >= setup->buffer_size)
		return op_error_hint(op_error_new("the watershed, %" PRIu64
						  ", must be below the buffer size, %" PRIu64,
						  setup->buffer_watershed, setup->buffer_size),
				     "a quarter of the size is usual");
	if (setup->nr_events && setup->options.frequency && !has_default)
		fprintf(notices,
			"opcontrol: --frequency does not apply while events have counts\n");
	return NULL;
}

/* An address goes to the one file that only root may read. */
static struct op_error *write_counter(unsigned int number, const struct op_event *event,
				      struct op_field_places places)
{
	bool is_kprobe = event->type == op_kprobe_type();
	const struct {
		const char *name;
		u64 value;
	} files[] = {
		{ "enabled", event->count != 0 },
		{ "count", event->count },
		{ "kernel", event->kernel },
		{ "user", event->user },
		{ "type", event->type },
		{ "config", event->config[0] },
		{ "config1", event->config[1] },
		{ "config2", is_kprobe ? 0 : event->config[2] },
		{ "field", places.field },
		{ "weight", places.weight },
		{ "kprobe", is_kprobe ? event->config[2] : 0 },
	};
	struct op_error *err = NULL;
	char name[32];

	for (size_t i = 0; !err && i < (event->count ? ARRAY_SIZE(files) : 1); i++) {
		snprintf(name, sizeof(name), "events/%u/%s", number, files[i].name);
		err = op_driver_write_number(name, files[i].value);
	}
	return err;
}

/* Writes the events to the module, and prints the value of the daemon's --events to @option. */
static struct op_error *write_events(const struct op_setup *setup, FILE *option)
{
	struct op_field_search search = field_search(setup);
	struct op_error *err = NULL;

	for (unsigned int i = 0; !err && i < OP_MAX_COUNTERS; i++) {
		struct op_event event = {};

		err = i < setup->nr_events ? parse_event(setup, i, &event) : NULL;
		err = err ?: write_counter(i, &event, find_fields(&search, &event));
		if (event.count)
			fprintf(option, "%s:%" PRIu64 ":%u:%" PRIu64 ":%" PRIu64 ":%d:%d,",
				event.name, event.code, i, event.count, event.unit_mask,
				event.kernel, event.user);
	}
	return err;
}

/*
 * The daemon reads no samples while it writes. The default rings are large enough to bridge that at
 * the default frequency, so they grow in step with a higher one. Waits, locks and memory need room
 * of their own: a CPU may record thousands of them at once, each with its stack. A flight recorder
 * needs it for the time in which a stall keeps the daemon from running.
 */
static u64 ring_size(const struct op_setup *setup)
{
	bool has_waits = setup->options.off_cpu || setup->options.locks || setup->options.memory ||
		setup->flight.keep_ns;
	u64 growth = MAX(setup->options.frequency / OP_DEFAULT_FREQUENCY, 1);

	if (setup->cpu_buffer_size ||
	    (setup->options.frequency <= OP_DEFAULT_FREQUENCY && !has_waits))
		return setup->cpu_buffer_size;
	if (has_waits)
		growth += RINGS_FOR_WAITS;
	return OP_DEFAULT_CPU_BUFFER_SIZE * MIN(growth, MAX_RING_GROWTH);
}

/* A size of 0 leaves the driver's value alone. */
static struct op_error *write_sizes(const struct op_setup *setup)
{
	u64 watershed = setup->buffer_watershed;
	struct op_error *err;
	char text[24];

	err = op_driver_read("buffer_watershed", text, sizeof(text));
	if (!err && !watershed && strtoull(text, NULL, 10) >= setup->buffer_size)
		watershed = setup->buffer_size / 4;
	if (!err && watershed)
		err = op_driver_write_number("buffer_watershed", watershed);
	if (!err && setup->buffer_size)
		err = op_driver_write_number("buffer_size", setup->buffer_size);
	if (!err && ring_size(setup))
		err = op_driver_write_number("cpu_buffer_size", ring_size(setup));
	return err;
}

static u64 unwind_memory(const struct op_setup *setup)
{
	return setup->options.unwinder == OP_UNWINDER_TABLES ?
		setup->unwind_memory ?: OP_DEFAULT_UNWIND_MIB :
		0;
}

static struct op_error *write_settings(const struct op_setup *setup)
{
	struct op_error *err = write_sizes(setup);
	char pacer[16], possible[256];

	if (!err && access(OP_MOUNT_POINT "/keep", F_OK) < 0)
		return op_error_hint(op_error_new("the loaded module is older than these programs"),
				     "run 'opcontrol --deinit'");
	snprintf(pacer, sizeof(pacer), "%d", setup->pacer_cpu);
	op_read_line("/sys/devices/system/cpu/possible", possible, sizeof(possible));
	err = err ?: op_driver_write_number("backtrace_depth", setup->callgraph);
	err = err ?:
		    op_driver_write_number("frequency",
					   setup->options.frequency ?: OP_DEFAULT_FREQUENCY);
	err = err ?: op_driver_write_number("target_pid", setup->target);
	err = err ?: op_driver_write_number("target_cgroup", setup->target_cgroup);
	err = err ?: op_driver_write_number("target_only", setup->target_only);
	err = err ?: op_driver_write_number("off_cpu", setup->options.off_cpu);
	err = err ?: op_driver_write_number("locks", setup->options.locks);
	err = err ?: op_driver_write_number("calls", !!setup->options.calls);
	err = err ?: op_driver_write_number("deferred", setup->options.deferred);
	err = err ?: op_driver_write_number("memory", setup->options.memory);
	err = err ?:
		    op_driver_write_number(
			    "stalls", setup->timeline || setup->run_command || setup->flight.keep_ns);
	err = err ?: op_driver_write_number("keep", !!setup->flight.keep_ns);
	err = err ?: op_driver_write_number("unwind_memory", unwind_memory(setup));
	err = err ?: op_driver_write("sampler", op_sampler_names[setup->options.sampler]);
	err = err ?: op_driver_write("nmi_clock", op_nmi_clock_names[setup->nmi_clock]);
	err = err ?: op_driver_write("pacer_cpu", pacer);
	return err ?: op_driver_write("cpus", setup->cpus ?: possible);
}

struct op_error *op_setup_write(const struct op_setup *setup)
{
	struct op_error *err = write_settings(setup);

	for (unsigned int i = 0; !err && i < OP_MAX_COUNTERS; i++)
		err = write_counter(i, &(struct op_event){}, (struct op_field_places){});
	return err;
}

/* Runs in the child, whose memory need not be freed. */
static void exec_daemon(const struct op_setup *setup, const char *events, int lifeline)
{
	char *arguments[24 + OP_MAX_TRIGGERS], **next = arguments;

	*next++ = op_sibling_program("oprofiled");
	*next++ = op_format("--session-dir=%s", setup->session_dir);
	if (setup->timeline)
		*next++ = strdup("--timeline");
	*next++ = op_format("--separate-lib=%d", !!(setup->separate & OP_SEPARATE_LIBRARY));
	*next++ = op_format("--separate-kernel=%d", !!(setup->separate & OP_SEPARATE_KERNEL));
	*next++ = op_format("--separate-thread=%d", !!(setup->separate & OP_SEPARATE_THREAD));
	*next++ = op_format("--separate-cpu=%d", !!(setup->separate & OP_SEPARATE_CPU));
	*next++ = op_format("--events=%s", events);
	*next++ = setup->vmlinux ? op_format("--vmlinux=%s", setup->vmlinux) : "--no-vmlinux";
	if (setup->image_filter)
		*next++ = op_format("--image=%s", setup->image_filter);
	if (setup->image_path)
		*next++ = op_format("--image-path=%s", setup->image_path);
	if (setup->options.calls)
		*next++ = op_format("--calls=%s", setup->options.calls);
	if (setup->options.field)
		*next++ = op_format("--field=%s", setup->options.field);
	if (setup->options.weight)
		*next++ = op_format("--weight=%s", setup->options.weight);
	if (setup->flight.keep_ns)
		*next++ = op_format("--keep=%" PRId64 "ns", setup->flight.keep_ns);
	for (unsigned int i = 0; i < setup->flight.nr_triggers; i++)
		*next++ = op_format("--save-on=%s", setup->flight.triggers[i]);
	if (setup->flight.space_mib)
		*next++ = op_format("--incident-space=%" PRIu64, setup->flight.space_mib);
	if (setup->run_command)
		*next++ = op_format("--run=%s", setup->run_command);
	if (lifeline >= 0)
		*next++ = op_format("--lifeline=%d", dup(lifeline));
	if (setup->verbose)
		*next++ = "--verbose";
	*next = NULL;
	for (char **argument = arguments; argument < next; argument++) {
		if (!*argument)
			return;
	}
	execv(arguments[0], arguments);
	fprintf(stderr, "cannot run %s: %s\n", arguments[0], strerror(errno));
}

static struct op_error *spawn_daemon(const struct op_setup *setup, const char *events,
				     int command_lock, int lifeline)
{
	int status = 0;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child == 0) {
		/* If we are killed, the next command still waits until the daemon is up. */
		fcntl(command_lock, F_SETFD, 0);
		exec_daemon(setup, events, lifeline);
		_exit(EXIT_FAILURE);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return op_error_os(errno, "cannot start oprofiled");
	return status ? op_error_verbatim("Couldn't start oprofiled.") : NULL;
}

struct op_error *op_setup_start_daemon(const struct op_setup *setup, int command_lock, int lifeline)
{
	_cleanup_free_ char *events = NULL;
	struct op_error *err = NULL;
	struct op_text option;

	if (!op_text_open(&option))
		return op_error_no_memory();
	/* With the buffer taken, the daemon will tell the terminal and its log by whom. */
	if (!op_driver_in_use())
		err = write_settings(setup) ?: write_events(setup, option.out);
	events = op_text_close(&option);
	if (!events)
		return err ?: op_error_no_memory();
	return err ?: spawn_daemon(setup, events, command_lock, lifeline);
}

struct op_error *op_driver_snapshot_take(struct op_driver_snapshot *snapshot)
{
	_cleanup_(globfree) glob_t paths = {};
	struct op_error *err = NULL;
	char value[4096];
	struct op_text text;

	if (!op_text_open(&text))
		return op_error_no_memory();
	glob(OP_MOUNT_POINT
	     "/{*buffer_*,backtrace_depth,frequency,target_*,off_cpu,locks,calls,deferred,memory,stalls,keep,unwind_memory,sampler,nmi_clock,pacer_cpu,cpus,events/*/*}",
	     GLOB_BRACE, NULL, &paths);
	for (size_t i = 0; !err && i < paths.gl_pathc; i++) {
		const char *name = paths.gl_pathv[i] + strlen(OP_MOUNT_POINT "/");

		err = op_driver_read(name, value, sizeof(value));
		fprintf(text.out, "%s %s\n", name, value);
	}
	snapshot->text = op_text_close(&text);
	return snapshot->text || err ? err : op_error_no_memory();
}

struct op_error *op_driver_snapshot_restore(const struct op_driver_snapshot *snapshot)
{
	_cleanup_free_ char *copy = strdup(snapshot->text ?: "");
	struct op_error *err = copy ? NULL : op_error_no_memory();
	char *rest = copy;

	while (!err && rest && *rest) {
		const char *name = strsep(&rest, " ");

		err = op_driver_write(name, strsep(&rest, "\n"));
	}
	return err;
}
