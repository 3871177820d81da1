/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's one loop. It sleeps unless there are samples, a request or a signal. */
#ifndef OP_DAEMON_LOOP_H
#define OP_DAEMON_LOOP_H

#include "daemon/daemon.h"

/* It waits for the log to be stored up to @position, or for the shutdown. */
struct op_waiting_client {
	int fd;
	u64 position;
	bool wants_snapshot;
};

struct op_loop {
	struct op_daemon *daemon;
	int signals;
	int listener;
	OP_ARRAY(struct op_waiting_client) waiting;
	s64 next_sign_of_life;
	bool is_sampling; /* as of the last look at the status */
	bool stopping;
};

/* Blocks the signals that the loop handles, and listens on the control socket. */
struct op_error *op_loop_init(struct op_loop *loop, struct op_daemon *daemon);
/* Serves samples, requests and signals. Returns when the daemon is to end, or with an error. */
struct op_error *op_loop_run(struct op_loop *loop);
/* Gives the clients that wait @error, or success for NULL. Returns false if none has heard it. */
bool op_loop_answer(struct op_loop *loop, const struct op_error *error);

#endif
