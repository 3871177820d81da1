/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The flight recorder: looks out for triggers, and saves incidents. */
#ifndef OP_DAEMON_FLIGHT_H
#define OP_DAEMON_FLIGHT_H

#include <limits.h>

#include "daemon/source_state.h"
#include "lib/collect/recorder.h"

/* The readings by which we tell whether the machine is idle. */
struct op_business {
	s64 time;
	s64 cpu_ns;
	s64 busy_ns; /* without our own time */
};

/* All functions do nothing for a zeroed one. */
struct op_flight {
	struct op_recorder *recorder;
	struct op_buffer_source *source;
	u64 space_bytes;
	int kernel_log; /* or -1 */
	struct op_business business;
	struct op_wish snapshot;
	char snapshot_name[NAME_MAX + 1]; /* if it is empty, the next incident's is put there */
	u64 without_space; /* how many incidents were not saved for that reason */
	u64 published_skips;
};

/* The recorder must have begun, or be about to. Deinit must follow in any case. */
struct op_error *op_flight_init(struct op_flight *flight, struct op_recorder *recorder,
				struct op_buffer_source *source,
				const struct op_flight_options *options);
void op_flight_deinit(struct op_flight *flight);

/* Call this between each drain and the flush that follows. */
struct op_error *op_flight_look_out(struct op_flight *flight);
/* Leaves in the session's folder, or takes from there, what oprecover needs after a crash. */
void op_flight_leave_key(struct op_flight *flight);
void op_flight_remove_key(struct op_flight *flight);

/* Asks for a snapshot, under @name or as the next incident. Returns a refusal. */
struct op_error *op_flight_ask(struct op_flight *flight, const char *name);
/* Returns when to call the next function, as a time of op_now(), or OP_FOR_EVER. */
s64 op_flight_due_time(const struct op_flight *flight);
/*
 * Saves one incident that is due, or with @at_once all that are asked for. A job of the recorder
 * then stores it. Errors and *@refusal are as in daemon.h.
 */
struct op_error *op_flight_save(struct op_flight *flight, bool at_once, struct op_error **refusal);

#endif
