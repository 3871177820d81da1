/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon holds, and what it can be asked to do. */
#ifndef OP_DAEMON_DAEMON_H
#define OP_DAEMON_DAEMON_H

#include "daemon/flight.h"
#include "daemon/options.h"
#include "daemon/source.h"
#include "lib/collect/recorder.h"

struct op_daemon {
	const struct op_daemon_options *options;
	struct op_recorder recorder;
	struct op_session_dir session_dir;
	struct op_buffer_source source;
	struct op_flight flight;
	int lock;
	u64 dumps_done;
	s64 next_tidying;
	bool owes_marker; /* complete_dump is to be made once the log has been stored this far: */
	u64 marker_position;
	bool cancelled; /* the run that the daemon was started for has come to nothing */
};

/*
 * Takes the daemon's lock, opens the buffer and prepares the session. @options must outlive
 * @daemon. op_daemon_deinit() must follow in any case.
 */
struct op_error *op_daemon_init(struct op_daemon *daemon, const struct op_daemon_options *options);
void op_daemon_deinit(struct op_daemon *daemon);

/*
 * After an error from any of the functions below, the session can take no more samples. If a
 * request is only turned down, *@refusal gets the reason, which the caller destroys, and the
 * recording goes on. *@refusal must be NULL on entry.
 */

/* Drains the buffer into the log. */
struct op_error *op_daemon_flush(struct op_daemon *daemon);
/*
 * Waits for names, and flushes. With @stores, it then has a child store the log, unless that is a
 * flight recorder's. When all is done,
 * complete_dump tells scripts so.
 */
struct op_error *op_daemon_dump(struct op_daemon *daemon, bool stores, struct op_error **refusal);
/* Takes the result of that child. An error from this one is only a refusal. */
struct op_error *op_daemon_collect_store(struct op_daemon *daemon);
/* Saves the session as @name, or with NULL drops it, and goes on in a new one. */
struct op_error *op_daemon_new_session(struct op_daemon *daemon, const char *name,
				       struct op_error **refusal);
/* Ends the run. What follows counts as another run of the same session. */
struct op_error *op_daemon_next_run(struct op_daemon *daemon);
/*
 * Stops the sampling, and closes the session. A recording that has not begun is left for deinit to
 * drop, if it was cancelled or never sampled.
 */
struct op_error *op_daemon_finish(struct op_daemon *daemon);

#endif
