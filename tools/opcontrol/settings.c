// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <oprofile/unwind_table.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbols/finder.h"
#include "libdb/session_dir.h"
#include "tools/opcontrol/settings.h"

void op_settings_init(struct op_settings *settings)
{
	*settings = (struct op_settings){ .setup = { .session_dir = OP_SYSTEM_SESSION_DIR,
						     .pacer_cpu = -1 } };
}

void op_settings_deinit(struct op_settings *settings)
{
	op_strings_deinit(&settings->strings);
}

/* The word @none, like an empty value, stands for the default. */
static struct op_error *set_text(struct op_settings *settings, const char **field,
				 const char *value, const char *none)
{
	bool is_default = !value[0] || !strcmp(value, none);

	if (strpbrk(value, "\n\r"))
		return op_error_new("'%s' cannot be a setting: it has a line break", value);
	*field = is_default ? NULL : op_strings_add(&settings->strings, value);
	return is_default || *field ? NULL : op_error_no_memory();
}

static struct op_error *add_event(struct op_settings *settings, const char *spec)
{
	struct op_setup *setup = &settings->setup;

	if (!spec[0])
		return NULL;
	if (!setup->nr_events && !strcmp(spec, OP_DEFAULT_EVENT_NAME)) {
		settings->has_lone_default = true;
		return NULL;
	}
	if (settings->has_lone_default)
		setup->events[setup->nr_events++] = OP_DEFAULT_EVENT_NAME;
	settings->has_lone_default = false;
	if (setup->nr_events == OP_MAX_COUNTERS)
		return op_error_new("at most %d events can be sampled at once", OP_MAX_COUNTERS);
	return set_text(settings, &setup->events[setup->nr_events++], spec, "");
}

static struct op_error *set_separate(struct op_setup *setup, const char *list)
{
	static const char *const names[] = { "none",   "lib", "library", "kernel",
					     "thread", "cpu", "all" };
	static const unsigned int bits[] = { 0,
					     OP_SEPARATE_LIBRARY,
					     OP_SEPARATE_LIBRARY,
					     OP_SEPARATE_KERNEL | OP_SEPARATE_LIBRARY,
					     OP_SEPARATE_THREAD,
					     OP_SEPARATE_CPU,
					     OP_SEPARATE_ALL };
	_cleanup_free_ char *copy = strdup(list);
	char *rest = copy, *word;

	setup->separate = 0;
	while ((word = strsep(&rest, ","))) {
		int index = op_name_index(names, ARRAY_SIZE(names), word);

		if (index < 0)
			return op_error_hint(
				op_error_verbatim("invalid --separate= argument: %s", word),
				"choose from none, lib, kernel, thread, cpu, all");
		setup->separate = index ? setup->separate | bits[index] : 0;
	}
	return copy ? NULL : op_error_no_memory();
}

static struct op_error *set_size(u64 *field, const struct op_argument *argument, u64 min, u64 max)
{
	struct op_error *err = op_argument_number(argument, 0, UINT64_MAX, field);

	return err || !*field ? err : op_argument_number(argument, min, max, field);
}

static struct op_error *set_pacer(struct op_setup *setup, const struct op_argument *argument)
{
	u64 cpu = UINT64_MAX;
	struct op_error *err = strcmp(argument->value, "auto") != 0 ?
		op_argument_number(argument, 0, OP_MAX_CPUS - 1, &cpu) :
		NULL;

	setup->pacer_cpu = (int)cpu;
	return err;
}

static struct op_error *set_cpus(struct op_settings *settings, const char *list)
{
	struct op_cpus cpus;

	if (strcmp(list, "all") != 0 && !op_cpus_parse(&cpus, list))
		return op_error_hint(op_error_new("'%s' is no list of CPUs", list),
				     "write it like --cpu=0,2-5, or --cpu=all");
	return set_text(settings, &settings->setup.cpus, list, "all");
}

struct op_error *op_settings_restore(struct op_settings *settings,
				     const struct op_argument *argument)
{
	struct op_setup *setup = &settings->setup;
	struct op_error *err;
	int choice = true;

	switch (argument->key) {
	case OP_SET_EVENT:
		return add_event(settings, argument->value);
	case OP_SET_SEPARATE:
		return set_separate(setup, argument->value);
	case OP_SET_IMAGE:
		return set_text(settings, &setup->image_filter, argument->value, "all");
	case OP_SET_IMAGE_PATH:
		return set_text(settings, &setup->image_path, argument->value, "none");
	case OP_SET_CALLGRAPH:
		return op_argument_number(argument, 0, OP_MAX_DEPTH, &setup->callgraph);
	case OP_SET_SESSION_DIR:
		err = set_text(settings, &setup->session_dir, argument->value, "");
		setup->session_dir = setup->session_dir ?: OP_SYSTEM_SESSION_DIR;
		return err;
	case OP_SET_VMLINUX:
	case OP_SET_NO_VMLINUX:
		settings->vmlinux_chosen = true;
		return set_text(settings, &setup->vmlinux, argument->value ?: "", "none");
	case OP_SET_KERNEL_RANGE:
		return set_text(settings, &settings->kernel_range, argument->value, "");
	case OP_SET_BUFFER_SIZE:
		return set_size(&setup->buffer_size, argument, OP_MIN_BUFFER_SIZE,
				OP_MAX_BUFFER_SIZE);
	case OP_SET_BUFFER_WATERSHED:
		return set_size(&setup->buffer_watershed, argument, 1, OP_MAX_BUFFER_SIZE - 1);
	case OP_SET_CPU_BUFFER_SIZE:
		return set_size(&setup->cpu_buffer_size, argument, 1, OP_MAX_CPU_BUFFER_SIZE);
	case OP_RECORD_SAMPLER ... OP_RECORD_UNWIND:
		return op_recording_option(&setup->options, argument->key, argument);
	case OP_SET_NMI_CLOCK:
		return op_argument_choice(argument, op_nmi_clock_names, OP_NR_NMI_CLOCKS,
					  &setup->nmi_clock);
	case OP_SET_TIMELINE:
		err = argument->value ?
			op_argument_choice(argument, (const char *const[]){ "no", "yes" }, 2,
					   &choice) :
			NULL;
		setup->timeline = choice;
		return err;
	case OP_SET_UNWIND_MEMORY:
		return set_size(&setup->unwind_memory, argument, 1, OP_MAX_UNWIND_MIB);
	case OP_SET_PACER_CPU:
		return set_pacer(setup, argument);
	default:
		return set_cpus(settings, argument->value);
	}
}

static struct op_error *change_event(void *context, const char *text)
{
	struct op_settings *settings = context;
	char spec[OP_EVENT_SPEC_SIZE];
	struct op_event event;
	struct op_error *err;

	if (!settings->events_replaced) {
		settings->setup.nr_events = 0;
		settings->has_lone_default = false;
	}
	settings->events_replaced = true;
	if (!strcmp(text, OP_DEFAULT_EVENT_NAME))
		return add_event(settings, text);
	err = op_event_parse(&event, text, true);
	if (err)
		return err;
	op_event_format(&event, spec);
	return add_event(settings, spec);
}

/* Modules and the kernel go by their names, so only what exists is made absolute. */
static char *resolve_list(const char *list)
{
	_cleanup_free_ char *copy = strdup(list);
	char *rest = copy, *item, real[PATH_MAX];
	struct op_text result = {};
	FILE *out = copy ? op_text_open(&result) : NULL;

	while (out && (item = strsep(&rest, ",")))
		fprintf(out, "%s%s", realpath(item, real) ?: item, rest ? "," : "");
	return op_text_close(&result);
}

struct op_error *op_settings_change(struct op_settings *settings,
				    const struct op_argument *argument)
{
	struct op_argument changed = *argument;
	_cleanup_free_ char *value = NULL;
	struct op_error *err;

	switch (argument->key) {
	case OP_SET_EVENT:
		return op_event_expand(argument->value, change_event, settings);
	case OP_SET_VMLINUX:
	case OP_SET_SESSION_DIR:
		if (!argument->value[0])
			return op_error_new("--%s needs a path", argument->name);
		err = argument->key == OP_SET_VMLINUX ? op_check_running_vmlinux(argument->value) :
							NULL;
		if (err)
			return err;
		value = op_absolute_path(argument->value);
		break;
	case OP_SET_IMAGE:
	case OP_SET_IMAGE_PATH:
		value = resolve_list(argument->value);
		break;
	case OP_SET_KERNEL_RANGE:
		fprintf(stderr,
			"opcontrol: --kernel-range is kept but not used: the kernel is asked\n");
		return op_settings_restore(settings, argument);
	default:
		return op_settings_restore(settings, argument);
	}
	changed.value = value;
	return value ? op_settings_restore(settings, &changed) : op_error_no_memory();
}

static void print_text(FILE *out, const char *label, const char *text)
{
	if (!text)
		return;
	fprintf(out, "%s: ", label);
	op_print_text(out, text);
	fputc('\n', out);
}

static void print_number(FILE *out, const char *label, u64 number)
{
	if (number)
		fprintf(out, "%s: %" PRIu64 "\n", label, number);
}

void op_settings_print(const struct op_settings *settings, FILE *out)
{
	static const char *const separations[] = { " library", " kernel", " thread", " cpu" };
	const struct op_setup *setup = &settings->setup;

	print_text(out, "Session-dir", setup->session_dir);
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		fprintf(out, "Event %u", i);
		print_text(out, "", setup->events[i]);
	}
	fputs("Separate options:", out);
	for (size_t i = 0; i < ARRAY_SIZE(separations); i++)
		fputs(setup->separate & 1U << i ? separations[i] : "", out);
	fputs(setup->separate ? "\n" : " none\n", out);
	print_text(out, "vmlinux file", setup->vmlinux ?: settings->vmlinux_chosen ? "none" : "");
	print_text(out, "Image filter", setup->image_filter ?: "none");
	fprintf(out, "Call-graph depth: %" PRIu64 "\n", setup->callgraph);
	print_number(out, "Buffer size", setup->buffer_size);
	print_number(out, "CPU buffer watershed", setup->buffer_watershed);
	print_number(out, "CPU buffer size", setup->cpu_buffer_size);
	print_text(out, "Sampler",
		   setup->options.sampler ? op_sampler_names[setup->options.sampler] : NULL);
	print_number(out, "Frequency", setup->options.frequency);
	print_text(out, "NMI clock",
		   setup->nmi_clock ? op_nmi_clock_names[setup->nmi_clock] : NULL);
	if (setup->pacer_cpu >= 0)
		fprintf(out, "Pacer CPU: %d\n", setup->pacer_cpu);
	print_text(out, "Timeline", setup->timeline ? "yes" : NULL);
	print_text(out, "Unwind",
		   setup->options.unwinder ? OP_UNWINDER_NAMES[setup->options.unwinder] : NULL);
	print_number(out, "Unwind memory (MiB)", setup->unwind_memory);
	print_text(out, "CPUs", setup->cpus);
	print_text(out, "Image path", setup->image_path);
}
