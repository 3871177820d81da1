/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon holds, and what it can be asked to do. */
#ifndef OP_DAEMON_DAEMON_H
#define OP_DAEMON_DAEMON_H

#include "daemon/options.h"
#include "daemon/source.h"

struct op_daemon {
	const struct op_daemon_options *options;
	struct op_recording recording;
	struct op_layout layout;
	struct op_source source;
	int lock;
	u64 dumps_done;
};

/* op_daemon_deinit() must follow in any case. */
struct op_error *op_daemon_init(struct op_daemon *daemon, const struct op_daemon_options *options);
void op_daemon_deinit(struct op_daemon *daemon);

/* After an error from any of these, the session can take no more. */
struct op_error *op_daemon_flush(struct op_daemon *daemon);
/* A flush that waits for names, and then tells scripts so through complete_dump. */
struct op_error *op_daemon_dump(struct op_daemon *daemon);
/*
 * Saves the session as @name, or with NULL drops it, and goes on in a new one. *@refusal gets the
 * reason if the session just stays as it is.
 */
struct op_error *op_daemon_new_session(struct op_daemon *daemon, const char *name,
				       struct op_error **refusal);
/* What follows counts as another run of the same session. */
struct op_error *op_daemon_next_run(struct op_daemon *daemon);
struct op_error *op_daemon_finish(struct op_daemon *daemon);

#endif
