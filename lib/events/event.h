/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the name of an event to what perf_event_open() and the module need to count it. */
#ifndef OP_EVENTS_EVENT_H
#define OP_EVENTS_EVENT_H

#include "lib/base/error.h"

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

/* NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]. Events that are only counted have no COUNT field. */
struct op_error *op_event_parse(struct op_event *event, const char *spec, bool has_count);
/* With all five fields. */
void op_event_format(const struct op_event *event, char spec[OP_EVENT_SPEC_SIZE]);
u64 op_event_min_count(u32 type, u64 config);
bool op_event_type_is_hardware(u32 type);
/* Every event whose name is known here, whether or not this machine can count it. */
void op_events_visit(op_event_visitor *visit, void *context, bool with_tracepoints);
/* Asks the kernel. Without the rights to ask, the answer is yes. */
bool op_event_is_supported(u32 type, u64 config);
bool op_events_have_counters(void);

#endif
