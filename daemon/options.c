// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "daemon/options.h"
#include "lib/base/options.h"
#include "lib/base/text.h"
#include "libdb/session_dir.h"

enum {
	OPTION_SESSION_DIR = OP_FIRST_LONG_OPTION,
	OPTION_NO_VMLINUX,
	OPTION_SEPARATE_LIB,
	OPTION_SEPARATE_KERNEL,
	OPTION_SEPARATE_THREAD,
	OPTION_SEPARATE_CPU,
	OPTION_IMAGE,
	OPTION_IMAGE_PATH,
	OPTION_TIMELINE,
	OPTION_CALLS,
	OPTION_FIELD,
	OPTION_WEIGHT,
	OPTION_RUN,
	OPTION_LIFELINE,
};

static const struct op_option table[] = {
	{ OPTION_SESSION_DIR, "session-dir", "DIR",
	  "where the session goes (default: " OP_SYSTEM_SESSION_DIR ")" },
	{ 'e', "events", "LIST",
	  "names of the counters in use, each as NAME:CODE:COUNTER:COUNT:MASK:KERNEL:USER," },
	{ 'k', "vmlinux", "FILE", "the name of the kernel's image in reports" },
	{ OPTION_NO_VMLINUX, "no-vmlinux", NULL, "call it vmlinux (the default)" },
	{ 'r', "kernel-range", "START,END", "not needed: the kernel is asked" },
	{ OPTION_SEPARATE_LIB, "separate-lib", "0|1", "reports show libraries by application" },
	{ OPTION_SEPARATE_KERNEL, "separate-kernel", "0|1",
	  "reports show the kernel by application" },
	{ OPTION_SEPARATE_THREAD, "separate-thread", "0|1", "keep threads apart" },
	{ OPTION_SEPARATE_CPU, "separate-cpu", "0|1", "keep CPUs apart" },
	{ OPTION_IMAGE, "image", "PATHS", "keep only the samples of these images" },
	{ OPTION_IMAGE_PATH, "image-path", "DIRS",
	  "look for modules' files here, and then in the working directory" },
	{ OPTION_TIMELINE, "timeline", NULL, "keep the time of each sample" },
	{ OPTION_CALLS, "calls", "LIST",
	  "time these functions, or syscalls; the file calls must be 1" },
	{ OPTION_FIELD, "field", "NAME",
	  "the name of the field that the files events/N/field ask for" },
	{ OPTION_WEIGHT, "weight", "NAME", "the same for events/N/weight" },
	OP_FLIGHT_OPTIONS,
	{ OPTION_RUN, "run", "TEXT", "record a fresh personal session of the command TEXT" },
	{ OPTION_LIFELINE, "lifeline", "FD", "end when this descriptor becomes readable" },
	{ 'V', "verbose", "[LIST]", "log the count of samples now and then" },
	{}
};

static const struct op_program program = {
	.name = "oprofiled",
	.usage = "[OPTION]...\nRead "
		 "/dev/oprofile/buffer and store its samples. opcontrol starts this daemon.",
	.examples = "  oprofiled --session-dir=/var/lib/oprofile --separate-cpu=1",
	.options = table,
};

/* From the right, as a tracepoint has a colon in its name. */
static struct op_error *parse_event(struct op_daemon_options *options, char *item)
{
	enum {
		CODE,
		COUNTER,
		COUNT,
		UNIT_MASK,
		KERNEL,
		USER,
		NR_FIELDS
	};
	u64 fields[NR_FIELDS];

	for (int i = NR_FIELDS; i--;) {
		char *colon = strrchr(item, ':');

		if (!colon || !op_parse_number(colon + 1, &fields[i]) ||
		    (i == COUNTER && fields[i] >= OP_MAX_COUNTERS))
			return op_error_hint(
				op_error_new("cannot read the event '%s'", item),
				"write NAME:CODE:COUNTER:COUNT:UNITMASK:KERNEL:USER, with a counter below %d",
				OP_MAX_COUNTERS);
		*colon = '\0';
	}
	options->events[fields[COUNTER]] = (struct op_event_row){
		.name = item, .count = (s64)fields[COUNT], .unit_mask = (s64)fields[UNIT_MASK]
	};
	return NULL;
}

static struct op_error *parse_events(struct op_daemon_options *options, char *list)
{
	struct op_error *err = NULL;
	char *item;

	while (!err && (item = strsep(&list, ",")))
		err = item[0] ? parse_event(options, item) : NULL;
	return err;
}

static struct op_error *separate(struct op_daemon_options *options,
				 const struct op_argument *argument, unsigned int what)
{
	u64 on;
	struct op_error *err = op_argument_number(argument, 0, 1, &on);

	if (!err && on)
		options->separate |= what;
	return err;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct op_daemon_options *options = context;
	struct op_error *err = NULL;
	u64 number = 0;

	switch (argument->key) {
	case OPTION_SESSION_DIR:
		options->session_dir = argument->value;
		break;
	case 'e':
		return parse_events(options, argument->value);
	case 'k':
		options->vmlinux = argument->value;
		break;
	case OPTION_NO_VMLINUX:
		options->vmlinux = NULL;
		break;
	case 'r':
		fprintf(stderr, "oprofiled: --kernel-range is not needed, and is not used\n");
		break;
	case OPTION_SEPARATE_LIB:
		return separate(options, argument, OP_SEPARATE_LIBRARY);
	case OPTION_SEPARATE_KERNEL:
		return separate(options, argument, OP_SEPARATE_KERNEL | OP_SEPARATE_LIBRARY);
	case OPTION_SEPARATE_THREAD:
		return separate(options, argument, OP_SEPARATE_THREAD);
	case OPTION_SEPARATE_CPU:
		return separate(options, argument, OP_SEPARATE_CPU);
	case OPTION_IMAGE:
		options->image_filter = argument->value[0] ? argument->value : NULL;
		break;
	case OPTION_IMAGE_PATH:
		options->image_path = argument->value;
		break;
	case OPTION_TIMELINE:
		options->timeline = true;
		break;
	case OPTION_CALLS:
		options->calls = argument->value;
		break;
	case OPTION_FIELD:
		options->field = argument->value;
		break;
	case OPTION_WEIGHT:
		options->weight = argument->value;
		break;
	case OP_FLIGHT_KEEP ... OP_FLIGHT_SPACE:
		return op_flight_option(&options->flight, argument);
	case OPTION_RUN:
		options->run_command = argument->value;
		break;
	case OPTION_LIFELINE:
		err = op_argument_number(argument, 3, INT_MAX, &number);
		options->lifeline = (int)number;
		break;
	case 'V':
		options->verbose = true;
		break;
	default:
		return op_argument_unexpected(&program, argument);
	}
	return err;
}

struct op_error *op_daemon_options_parse(struct op_daemon_options *options, int argc, char **argv)
{
	struct op_parsed parsed;
	struct op_error *err;

	*options =
		(struct op_daemon_options){ .session_dir = OP_SYSTEM_SESSION_DIR, .lifeline = -1 };
	err = op_options_parse(&program, argc, argv, handle, options, &parsed);
	options->done = parsed.done;
	return err;
}
