// SPDX-License-Identifier: GPL-2.0-or-later
/* The events that the kernel knows by number on every machine, and raw codes. */
#include <linux/perf_event.h>

#include "lib/base/text.h"
#include "lib/events/sources.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event {
	const char *name;
	u32 type;
	u64 config;
	const char *description;
	const char *synonym;
	const char *aliases;
} events[] = {
	{ "cycles", HARDWARE(CPU_CYCLES), "Clock cycles when not halted", "cpu-cycles",
	  "CPU_CLK_UNHALTED,CPU_CYCLES,GLOBAL_POWER_EVENTS" },
	{ "instructions", HARDWARE(INSTRUCTIONS), "Instructions retired", "",
	  "INST_RETIRED,RETIRED_INSTRUCTIONS" },
	{ "cache-references", HARDWARE(CACHE_REFERENCES), "Accesses to the last-level cache", "",
	  "LLC_REFS" },
	{ "cache-misses", HARDWARE(CACHE_MISSES), "Misses in the last-level cache", "",
	  "LLC_MISSES" },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired", "branch-instructions",
	  "BR_INST_RETIRED,RETIRED_BRANCH_INSTRUCTIONS" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches", "",
	  "BR_MISS_PRED_RETIRED,RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS" },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "Bus cycles", "", "" },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which nothing was issued", "", "" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which nothing retired", "", "" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency", "",
	  "UNHALTED_REFERENCE_CYCLES" },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU", "", "" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), "Nanoseconds that a task ran", "", "" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "Page faults", "faults", "" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults without I/O", "", "" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults with I/O", "", "" },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "Switches from one task to another", "cs",
	  "" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Moves of a task to another CPU",
	  "migrations", "" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel fixed", "", "" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated",
	  "", "" },
};

static bool fill(struct op_event *event, const char *name, u32 type, u64 config)
{
	snprintf(event->name, sizeof(event->name), "%s", name);
	event->type = type;
	event->config[0] = config;
	event->code = config;
	return true;
}

static bool find_raw(struct op_event *event, const char *name)
{
	size_t digits = name[0] ? strlen(name + 1) : 0;

	if (name[0] != 'r' || !digits || digits > 16 ||
	    strspn(name + 1, "0123456789abcdefABCDEF") != digits)
		return false;
	return fill(event, name, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
}

bool op_generic_event_find(struct op_event *event, const char *name)
{
	for (const struct generic_event *at = events; name[0] && at < events + ARRAY_SIZE(events);
	     at++) {
		if (!strcasecmp(name, at->name) || !strcasecmp(name, at->synonym))
			return fill(event, at->name, at->type, at->config);
	}
	return find_raw(event, name);
}

static const struct generic_event *find_alias(const char *name, char upper[OP_EVENT_NAME_SIZE])
{
	snprintf(upper, OP_EVENT_NAME_SIZE, "%s", name);
	for (char *letter = upper; *letter; letter++) {
		if (*letter >= 'a' && *letter <= 'z')
			*letter += 'A' - 'a';
	}
	for (size_t i = 0; name[0] && i < ARRAY_SIZE(events); i++) {
		if (op_list_has(events[i].aliases, upper))
			return &events[i];
	}
	return NULL;
}

bool op_generic_event_find_alias(struct op_event *event, const char *name)
{
	char upper[OP_EVENT_NAME_SIZE];
	const struct generic_event *found = find_alias(name, upper);

	return found && fill(event, upper, found->type, found->config);
}

static const struct generic_event *find_by_any_name(const char *name)
{
	char upper[OP_EVENT_NAME_SIZE];
	const struct generic_event *found = find_alias(name, upper);

	for (size_t i = 0; !found && i < ARRAY_SIZE(events); i++) {
		if (!strcmp(name, events[i].name))
			found = &events[i];
	}
	return found;
}

const char *op_generic_event_description(const char *name)
{
	const struct generic_event *found = find_by_any_name(name);

	return found ? found->description : name;
}

const char *op_generic_event_name(u32 type, u64 config)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i].type == type && events[i].config == config)
			return events[i].name;
	}
	return NULL;
}

/* By name, as a vendor's name for cycles comes with the vendor's own code. */
enum op_unit op_event_unit(const char *name)
{
	const struct generic_event *found = find_by_any_name(name);

	if (found && found->type == PERF_TYPE_SOFTWARE && found->config <= PERF_COUNT_SW_TASK_CLOCK)
		return OP_UNIT_NANOSECONDS;
	if (found && found->type == PERF_TYPE_HARDWARE && found->config == PERF_COUNT_HW_CPU_CYCLES)
		return OP_UNIT_CYCLES;
	return OP_UNIT_EVENTS;
}

void op_generic_events_visit(op_event_visitor *visit, void *context)
{
	for (const struct generic_event *at = events; at < events + ARRAY_SIZE(events); at++)
		visit(context,
		      &(struct op_event_info){ .name = at->name,
					       .description = at->description,
					       .type = at->type,
					       .config = at->config });
}
