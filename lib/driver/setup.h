/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a profile is to be like, and how the module and the daemon are told. */
#ifndef OP_DRIVER_SETUP_H
#define OP_DRIVER_SETUP_H

#include "lib/driver/driver.h"
#include "lib/events/event.h"

/* A zero or NULL means the default, but for the pacer. */
struct op_setup {
	const char *session_dir;
	const char *events[OP_MAX_COUNTERS];
	unsigned int nr_events;
	unsigned int separate; /* enum op_separation */
	const char *vmlinux;
	const char *image_filter;
	const char *image_path;
	const char *cpus;
	u64 buffer_size;
	u64 buffer_watershed;
	u64 cpu_buffer_size;
	u64 callgraph;
	u64 frequency;
	int sampler;
	int pacer_cpu; /* or -1 */

	bool verbose;
	pid_t target;
	bool target_only;
	const char *run_command; /* asks for a fresh personal session */
};

/* All the settings in oprofilefs, to put them back later. A zeroed one is empty. */
struct op_driver_snapshot {
	char *text; /* lines of a file's name, a space and its value */
};

/* Whether the parts fit together, and fit this machine. Prints what is worth a notice. */
struct op_error *op_setup_check(const struct op_setup *setup, FILE *notices);
/*
 * Writes the settings and starts the daemon, paused. The caller holds @command_lock. With a
 * @lifeline other than -1, the daemon ends when the other end of that is closed.
 */
struct op_error *op_setup_start_daemon(const struct op_setup *setup, int command_lock,
				       int lifeline);

struct op_error *op_driver_snapshot_take(struct op_driver_snapshot *snapshot);
struct op_error *op_driver_snapshot_restore(const struct op_driver_snapshot *snapshot);

#endif
