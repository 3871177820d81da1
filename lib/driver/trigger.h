/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of a flight recorder, which opcontrol checks and hands on to the daemon. */
#ifndef OP_DRIVER_TRIGGER_H
#define OP_DRIVER_TRIGGER_H

#include <regex.h>

#include "lib/base/options.h"

#define OP_MAX_TRIGGERS 8
#define OP_DEFAULT_INCIDENT_MIB 1024

/* These keys lie above those of recording_options.h. */
enum op_flight_option {
	OP_FLIGHT_KEEP = 3 * OP_FIRST_LONG_OPTION,
	OP_FLIGHT_SAVE_ON,
	OP_FLIGHT_SPACE,
};

/* clang-format off */
#define OP_FLIGHT_OPTIONS \
	{ OP_FLIGHT_KEEP, "keep", "SECONDS", "keep only the last seconds, with stacks and times" }, \
	{ OP_FLIGHT_SAVE_ON, "save-on", "TRIGGER", \
	  "save them on stall:DURATION, wait:DURATION, call:NAME:DURATION or log:REGEX" }, \
	{ OP_FLIGHT_SPACE, "incident-space", "MIB", \
	  "save no more once the incidents take this much (default: 1024)" }
/* clang-format on */

/* A zeroed one records no flight. */
struct op_flight_options {
	s64 keep_ns;
	const char *triggers[OP_MAX_TRIGGERS];
	unsigned int nr_triggers;
	u64 space_mib; /* or 0 for the default */
};

enum op_trigger_kind {
	OP_ON_STALL,
	OP_ON_WAIT,
	OP_ON_CALL,
	OP_ON_LOG,
	OP_NR_TRIGGER_KINDS
};

struct op_trigger {
	const char *text;
	enum op_trigger_kind kind;
	s64 min_ns;
	char call[128];
	regex_t pattern;
	bool has_pattern;
};

/* Takes one of the options above. It keeps the pointer to a trigger's text. */
struct op_error *op_flight_option(struct op_flight_options *options,
				  const struct op_argument *argument);
/* Keeps the pointer @text. Deinit must follow in any case. */
struct op_error *op_trigger_init(struct op_trigger *trigger, const char *text);
void op_trigger_deinit(struct op_trigger *trigger);

#endif
