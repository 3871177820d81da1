/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon holds, and what it can be asked to do. */
#ifndef OP_DAEMON_DAEMON_H
#define OP_DAEMON_DAEMON_H

#include "daemon/options.h"
#include "daemon/source.h"

struct op_daemon {
	const struct op_daemon_options *options;
	struct op_recording recording;
	struct op_session_dir session_dir;
	struct op_buffer_source source;
	int lock;
	u64 dumps_done;
	bool dump_unwritten; /* a dump waits for the next flush that succeeds */
	bool lock_logged;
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

/* Drains the buffer and flushes. Another program's lock puts that off; see op_recording_flush(). */
struct op_error *op_daemon_flush(struct op_daemon *daemon);
/* Waits for names, and flushes. Once the flush is written, complete_dump tells scripts so. */
struct op_error *op_daemon_dump(struct op_daemon *daemon);
/* Begins the recording and dumps. It waits, within reason, for another program's lock. */
struct op_error *op_daemon_dump_now(struct op_daemon *daemon, struct op_error **refusal);
/* Saves the session as @name, or with NULL drops it, and goes on in a new one. */
struct op_error *op_daemon_new_session(struct op_daemon *daemon, const char *name,
				       struct op_error **refusal);
/* Ends the run. What follows counts as another run of the same session. */
struct op_error *op_daemon_next_run(struct op_daemon *daemon, struct op_error **refusal);
/*
 * Stops the sampling, and closes the session. A recording that has not begun is left for deinit to
 * drop, if it was cancelled or never sampled.
 */
struct op_error *op_daemon_finish(struct op_daemon *daemon);

#endif
