/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An event, as the sources of events describe it. */
#ifndef OP_EVENTS_DESCRIPTION_H
#define OP_EVENTS_DESCRIPTION_H

#include "lib/base/error.h"
#include "libdb/session.h"

#define OP_EVENT_NAME_SIZE 128
#define OP_EVENT_SPEC_SIZE 320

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
	bool skips_caller; /* perf's stacks of it lack their second frame */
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

/* Returns the unit that the event of this name counts. */
enum op_unit op_event_unit(const char *name);

#endif
