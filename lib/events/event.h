/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the name of an event to what perf_event_open() and the module need to count it. */
#ifndef OP_EVENTS_EVENT_H
#define OP_EVENTS_EVENT_H

#include "lib/base/error.h"
#include "libdb/session.h"

#define OP_EVENT_NAME_SIZE 128
#define OP_EVENT_SPEC_SIZE 320
#define OP_DEFAULT_EVENT "CPU_CLK_UNHALTED:100000:0:1:1"

struct op_event {
	char name[OP_EVENT_NAME_SIZE];
	char mask_name[OP_EVENT_NAME_SIZE]; /* empty unless the mask was given by name */
	char cpus[128]; /* empty unless only one kind of core has the event */
	u32 type;
	u64 config[3];
	u64 code; /* the event's number in the vendor's manual */
	u64 unit_mask;
	u64 count;
	bool count_given;
	bool adds_amounts; /* each hit adds more than 1 to the kernel's count, as its nanoseconds */
	bool kernel;
	bool user;
};

/* What a source of events tells of one of them. The text lasts only for the call. */
struct op_event_info {
	const char *name;
	const char *description;
	u32 type;
	u64 config;
	struct op_event_mask {
		const char *name;
		const char *description;
		u64 value;
		bool is_default;
	} * masks;
	size_t nr_masks;
};

typedef void op_event_visitor(void *context, const struct op_event_info *info);

/*
 * Parses NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], and looks the name up. Without @has_count, as for
 * events that are only counted, @spec has no COUNT field.
 */
struct op_error *op_event_parse(struct op_event *event, const char *spec, bool has_count);
/* Writes @event in that form, with all five fields. */
void op_event_format(const struct op_event *event, char spec[OP_EVENT_SPEC_SIZE]);
/* Returns the lowest count between two samples that is allowed for the event. */
u64 op_event_min_count(u32 type, u64 config);
/* Whether events of this perf type need a hardware counter. */
bool op_event_type_is_hardware(u32 type);
/* Returns the unit that the event of this name counts. */
enum op_unit op_event_unit(const char *name);
/*
 * Returns the bits of enum op_sight that say whether such a perf event, on this machine, sees code
 * that runs with interrupts off.
 */
unsigned int op_event_sight(enum op_unit unit, bool is_hardware);
/* Calls @visit for every event whose name is known here, even if this machine cannot count it. */
void op_events_visit(op_event_visitor *visit, void *context, bool with_tracepoints);
/* Asks the kernel whether it can count the event. Without the rights to ask, the answer is yes. */
bool op_event_is_supported(u32 type, u64 config);
/* Whether this machine has hardware counters that can count cycles. */
bool op_events_have_counters(void);

#endif
