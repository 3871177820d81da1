// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/events/event.h"
#include "lib/events/sources.h"
#include "lib/import/perf_events.h"
#include "lib/perf/record.h"

#define MAX_PERIOD (1ULL << 53)

/* On a CPU with two kinds of core, the upper half of a generic event's number says which. */
static const char *made_up_name(struct op_strings *strings, const struct perf_event_attr *attr)
{
	const char *name = op_generic_event_name(attr->type, attr->config);

	if (name)
		return op_strings_add(strings, name);
	name = op_generic_event_name(attr->type, (u32)attr->config);
	if (name)
		return op_strings_format(strings, "pmu%u/%s/", (u32)(attr->config >> 32), name);
	if (attr->type == PERF_TYPE_RAW)
		return op_strings_format(strings, "r%llx", attr->config);
	return op_strings_format(strings, "type%u/config=%#llx/", attr->type, attr->config);
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
		(attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		 attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_x86(const char *machine)
{
	return !strcmp(machine, "x86_64") || (machine[0] == 'i' && op_ends_with(machine, "86"));
}

/* A clock's interrupt has to wait. That of a counter is an NMI on x86, and elsewhere seldom. */
static unsigned int sight_of(const struct op_perf_header *header, const struct op_event_row *row)
{
	if (row->unit == OP_UNIT_NANOSECONDS)
		return 0;
	return row->is_hardware && header->machine[0] && !is_x86(header->machine) ?
		OP_MAY_SEE_IRQS_OFF :
		OP_SEES_IRQS_OFF;
}

bool op_perf_event_describe(const struct op_perf_header *header,
			    const struct op_recorded_event *event, struct op_event_row *ret)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_cycles =
		attr->type == PERF_TYPE_HARDWARE && (u32)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	/* At a frequency, only a clock keeps its period for longer than a few samples. */
	bool may_vary = attr->freq && (attr->sample_type & PERF_SAMPLE_PERIOD) && !is_clock(attr);

	*ret = (struct op_event_row){
		.name = event->name ?: made_up_name(header->strings, attr),
		.is_hardware =
			attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT,
		.unit = is_clock(attr) ? OP_UNIT_NANOSECONDS :
			is_cycles      ? OP_UNIT_CYCLES :
					 OP_UNIT_EVENTS,
		.is_weighted = may_vary || event->periods_vary || event->role == OP_ROLE_OFF_CPU ||
			op_perf_event_reads_counters(attr),
		.period = 1,
	};
	if (!ret->is_weighted)
		ret->count = ret->period = (s64)MAX(MIN(event->first_period, MAX_PERIOD), 1);
	ret->sees = OP_SEES_IDLE | OP_SEES_STACKS | sight_of(header, ret);
	ret->sees |= attr->sample_type & PERF_SAMPLE_STACK_USER ? OP_SEES_ROOTS : 0;
	return ret->name;
}

u64 op_perf_fields_of_any(const struct op_perf_header *header)
{
	u64 fields = 0;

	op_array_for_each(event, &header->events)
		fields |=
			event->samples || event->attr.context_switch ? event->attr.sample_type : 0;
	return fields;
}

u64 op_perf_fields_of_all(const struct op_perf_header *header)
{
	u64 fields = op_perf_fields_of_any(header);

	op_array_for_each(event, &header->events)
		fields &= event->samples ? event->attr.sample_type : fields;
	return fields;
}
