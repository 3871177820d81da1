/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a profile is to be like, and how the module and the daemon are told. */
#ifndef OP_DRIVER_SETUP_H
#define OP_DRIVER_SETUP_H

#include "lib/driver/driver.h"
#include "lib/driver/recording_options.h"
#include "lib/driver/trigger.h"
#include "lib/events/event.h"

/* Among other events, this one stands for cycles or the CPU clock, at the frequency. */
#define OP_DEFAULT_EVENT_NAME "default"

/* A zero or NULL means the default. The exception is @pacer_cpu, whose default is -1. */
struct op_setup {
	struct op_recording_options options;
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
	u64 unwind_memory; /* in MiB */
	int nmi_clock;
	int pacer_cpu; /* or -1 */

	struct op_flight_options flight;
	bool verbose;
	pid_t target;
	u64 target_cgroup;
	bool target_only;
	bool timeline; /* a @run_command implies it */
	const char *run_command; /* asks for a fresh personal session */
};

/* All the settings in oprofilefs, to put them back later. A zeroed one is empty. */
struct op_driver_snapshot {
	char *text; /* lines of a file's name, a space and its value */
};

/* Fails unless the settings fit together and fit this machine. Lesser matters go to @notices. */
struct op_error *op_setup_check(const struct op_setup *setup, FILE *notices);
/* Writes the settings of a @setup without events to the module, whose buffer must be closed. */
struct op_error *op_setup_write(const struct op_setup *setup);
/*
 * Writes the settings and starts the daemon, paused. The caller holds @command_lock. With a
 * @lifeline other than -1, the daemon ends when the other end of that is closed.
 */
struct op_error *op_setup_start_daemon(const struct op_setup *setup, int command_lock,
				       int lifeline);

/* Reads the settings from oprofilefs. The caller frees ->text in any case. */
struct op_error *op_driver_snapshot_take(struct op_driver_snapshot *snapshot);
/* Writes the settings back, and stops at the first that fails. */
struct op_error *op_driver_snapshot_restore(const struct op_driver_snapshot *snapshot);

#endif
