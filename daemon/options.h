/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_DAEMON_OPTIONS_H
#define OP_DAEMON_OPTIONS_H

#include "lib/driver/trigger.h"
#include "libdb/session.h"

struct op_daemon_options {
	const char *session_dir;
	struct op_event_row events[OP_MAX_COUNTERS];
	unsigned int separate;
	const char *vmlinux;
	const char *image_filter;
	const char *image_path;
	const char *calls;
	const char *field;
	const char *weight;
	struct op_flight_options flight;
	bool timeline;
	bool verbose;
	/* For opcontrol --run. */
	const char *run_command;
	int lifeline; /* the daemon ends when this descriptor becomes readable; or -1 */
	bool done; /* --help or --version was all */
};

/* The options keep pointing into @argv, which this changes. */
struct op_error *op_daemon_options_parse(struct op_daemon_options *options, int argc, char **argv);

#endif
