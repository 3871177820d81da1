// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/events/event.h"
#include "lib/events/sources.h"

/* Below these, a machine would do little but take samples. */
#define MIN_HARDWARE_COUNT 500
#define MIN_CLOCK_COUNT 10000
#define DEFAULT_COUNT 1000000

bool op_event_type_is_hardware(u32 type)
{
	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
		type != op_kprobe_type();
}

unsigned int op_event_sight(enum op_unit unit, bool is_hardware _unused_)
{
	/* The clocks are timers, whose interrupt has to wait. */
	if (unit == OP_UNIT_NANOSECONDS)
		return 0;
#ifndef __x86_64__
	/* A counter's interrupt is an NMI on x86, and elsewhere only in some kernels. */
	if (is_hardware)
		return OP_MAY_SEE_IRQS_OFF;
#endif
	return OP_SEES_IRQS_OFF;
}

u64 op_event_min_count(u32 type, u64 config)
{
	if (op_event_type_is_hardware(type))
		return MIN_HARDWARE_COUNT;
	return type == PERF_TYPE_SOFTWARE && config <= PERF_COUNT_SW_TASK_CLOCK ? MIN_CLOCK_COUNT :
										  1;
}

bool op_event_is_supported(u32 type, u64 config)
{
	struct perf_event_attr attr = { .type = type,
					.size = sizeof(attr),
					.config = config,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	_cleanup_close_ int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	return fd >= 0 || errno == EACCES || errno == EPERM;
}

static void note_any(void *found, const struct op_event_info *info _unused_)
{
	*(bool *)found = true;
}

bool op_events_have_counters(void)
{
	bool listed = false;

	op_sysfs_events_visit(OP_PMU_DIR, note_any, &listed);
	return listed && op_event_is_supported(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

void op_events_visit(op_event_visitor *visit, void *context, bool with_tracepoints)
{
	op_vendor_events_visit(visit, context);
	op_generic_events_visit(visit, context);
	op_sysfs_events_visit(OP_PMU_DIR, visit, context);
	if (with_tracepoints)
		op_tracepoints_visit(visit, context);
}

static void suggest(void *suggestions, const struct op_event_info *info)
{
	op_suggestions_offer(suggestions, info->name);
}

static struct op_error *unknown_event(const char *name)
{
	struct op_error *err = op_error_verbatim("Cannot find event %s", name);
	struct op_suggestions suggestions = { .wanted = name };

	op_events_visit(suggest, &suggestions, true);
	if (!op_vendor_model())
		op_suggestions_offer(&suggestions, "CPU_CLK_UNHALTED");
	err = op_suggestions_hint(&suggestions, err);
	if (strchr(name, ':') && !op_tracepoints_visible())
		return op_error_hint(
			err,
			"tracepoints need root, and: mount -t tracefs nodev /sys/kernel/tracing");
	return op_error_hint(err, "ophelp lists the events of this machine");
}

static struct op_error *find(struct op_event *event, const char *name, const char *mask)
{
	struct op_error *err = NULL;
	u64 value = 0;

	if (op_starts_with(name, OP_KPROBE_PREFIX)) {
		err = op_kprobe_find(event, name);
		if (err)
			return err;
	} else if (!op_generic_event_find(event, name) && !op_tracepoint_find(event, name)) {
		if (op_vendor_event_find(event, name, mask, &err))
			return err;
		if (!op_sysfs_event_find(event, OP_PMU_DIR, name) &&
		    !op_generic_event_find_alias(event, name))
			return unknown_event(name);
	}
	if (mask && (!op_parse_number(mask, &value) || value))
		return op_error_hint(
			op_error_verbatim("Invalid unit mask %s for event %s", mask, name),
			"it has no unit masks here; write 0");
	return NULL;
}

static struct op_error *set_count(struct op_event *event, const char *text)
{
	u64 minimum = op_event_min_count(event->type, event->config[0]);

	event->count = minimum > 1 ? DEFAULT_COUNT : 1;
	event->count_given = text;
	if (text && (!op_parse_number(text, &event->count) || event->count > INT64_MAX))
		return op_error_hint(op_error_verbatim("Invalid count for event %s", event->name),
				     "write the number of events between two samples");
	if (event->count < minimum)
		return op_error_verbatim("Count %" PRIu64
					 " for event %s is below the minimum %" PRIu64,
					 event->count, event->name, minimum);
	return NULL;
}

static bool parse_switch(const char *text, bool *ret)
{
	*ret = !text || strcmp(text, "0") != 0;
	return !text || !strcmp(text, "0") || !strcmp(text, "1");
}

static char *next_field(char **rest)
{
	char *field = strsep(rest, ":");

	return field && field[0] ? field : NULL;
}

/* A name may start with a digit, as 9p_client_req does, but then it has an underscore. */
static bool is_name(const char *field)
{
	return isalpha((unsigned char)*field) || field[strcspn(field, ":_")] == '_';
}

/* A tracepoint has a colon in its name, and a name after it where others have a number. */
static char *take_name(char **rest)
{
	char *name = strsep(rest, ":");
	struct op_error *err = NULL;
	struct op_event probe = {};

	if (!*rest || !is_name(*rest) || op_generic_event_find(&probe, name) ||
	    op_vendor_event_find(&probe, name, NULL, &err) ||
	    op_generic_event_find_alias(&probe, name)) {
		op_error_destroy(err);
		return name;
	}
	strsep(rest, ":")[-1] = ':';
	return name;
}

struct op_error *op_event_parse(struct op_event *event, const char *spec, bool has_count)
{
	_cleanup_free_ char *copy = strdup(spec);
	char *rest = copy, *name, *count, *mask;
	struct op_error *err;

	if (!copy)
		return op_error_no_memory();
	*event = (struct op_event){};
	name = take_name(&rest);
	count = has_count ? next_field(&rest) : NULL;
	mask = next_field(&rest);
	err = find(event, name, mask) ?: set_count(event, count);
	if (err)
		return err;
	if (!parse_switch(next_field(&rest), &event->kernel) ||
	    !parse_switch(next_field(&rest), &event->user) || rest ||
	    !(event->kernel || event->user))
		return op_error_hint(
			op_error_new("cannot read the event '%s'", spec),
			"write NAME:%sUNITMASK:KERNEL:USER, where KERNEL and USER are 0 or 1, and not both 0",
			has_count ? "COUNT:" : "");
	return NULL;
}

struct expansion {
	const char *pattern;
	const char *rest; /* of the specification, from its colon on */
	op_spec_handler *handler;
	void *context;
	struct op_error *error;
	bool has_any;
};

static void expand_to(void *context, const struct op_event_info *info)
{
	struct expansion *expansion = context;
	char spec[OP_EVENT_SPEC_SIZE];

	if (expansion->error || fnmatch(expansion->pattern, info->name, 0) != 0)
		return;
	snprintf(spec, sizeof(spec), "%s%s", info->name, expansion->rest);
	expansion->has_any = true;
	expansion->error = expansion->handler(expansion->context, spec);
}

struct op_error *op_event_expand(const char *spec, op_spec_handler *handler, void *context)
{
	const char *colon = strchr(spec, ':'), *rest = colon ? strchrnul(colon + 1, ':') : spec;
	_cleanup_free_ char *pattern = strndup(spec, rest - spec);
	struct expansion expansion = { pattern, rest, handler, context, NULL, false };

	if (!pattern)
		return op_error_no_memory();
	if (!strpbrk(pattern, "*?["))
		return handler(context, spec);
	if (op_starts_with(pattern, OP_KPROBE_PREFIX))
		return op_error_hint(op_error_new("%s names no single function", pattern),
				     "give each its own event, or time them all with --calls");
	op_tracepoints_visit(expand_to, &expansion);
	return expansion.has_any ? expansion.error : unknown_event(pattern);
}

void op_event_format(const struct op_event *event, char spec[OP_EVENT_SPEC_SIZE])
{
	char mask[24];

	snprintf(mask, sizeof(mask), "%" PRIu64, event->unit_mask);
	snprintf(spec, OP_EVENT_SPEC_SIZE, "%s:%" PRIu64 ":%s:%d:%d", event->name, event->count,
		 event->mask_name[0] ? event->mask_name : mask, event->kernel, event->user);
}
