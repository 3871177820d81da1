/* SPDX-License-Identifier: GPL-2.0-or-later */
/* opcontrol's command line. */
#ifndef OP_OPCONTROL_OPTIONS_H
#define OP_OPCONTROL_OPTIONS_H

#include "lib/base/array.h"
#include "tools/opcontrol/settings.h"

enum op_action {
	OP_ACTION_NONE,
	OP_ACTION_START = 's',
	OP_ACTION_DUMP = 'd',
	OP_ACTION_STOP = 't',
	OP_ACTION_SHUTDOWN = 'h',
	OP_ACTION_LIST_EVENTS = 'l',
	OP_ACTION_INIT = OP_SETTINGS_END,
	OP_ACTION_START_DAEMON,
	OP_ACTION_RESET,
	OP_ACTION_SAVE,
	OP_ACTION_SNAPSHOT,
	OP_ACTION_DEINIT,
	OP_ACTION_STATUS,
	OP_ACTION_CHECK,
	OP_ACTION_RUN,
	OP_ACTIONS_END
};

struct op_request {
	enum op_action action;
	const char *action_name;
	OP_ARRAY(struct op_argument) changes;
	bool by_letter; /* the action was the only argument, in its short form */
	bool setup;
	bool verbose;
	const char *save_name;

	const char *run_option; /* the name of one that only --run takes */
	const char *keep_option; /* the name of one that --start takes only with --keep */
	struct op_flight_options flight;
	struct op_recording_options options; /* those that are no settings */
	char **command;
	const char *user;
	double duration;
	double delay;
	u64 repeat;

	bool done; /* help or the version was all */
};

/* Parses and checks the command line. The caller frees ->changes.items in any case. */
struct op_error *op_request_parse(struct op_request *request, int argc, char **argv);
/* Applies the settings of the command line to @settings, and stops at the first bad one. */
struct op_error *op_request_apply(const struct op_request *request, struct op_settings *settings);

#endif
