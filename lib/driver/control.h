/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How opcontrol and the daemon find each other and talk.
 *
 * A request is one packet: a verb, then for "save" a space and the name. The daemon answers with
 * OP_REPLY_WORKING at once, and with the result when it is done.
 */
#ifndef OP_DRIVER_CONTROL_H
#define OP_DRIVER_CONTROL_H

#include <sys/un.h>

#include "lib/base/error.h"

#define OP_RUN_DIR "/run/oprofile"
#define OP_CONTROL_SOCKET OP_RUN_DIR "/control"
/* Why the last daemon gave up, until opcontrol has passed it on. */
#define OP_FAILURE_FILE OP_RUN_DIR "/failure"
/* The running daemon's session directory. */
#define OP_SESSION_LINK OP_RUN_DIR "/session"
#define OP_MAX_PACKET 8192

enum op_reply {
	OP_REPLY_WORKING = 'W',
	OP_REPLY_DONE = 'D',
	OP_REPLY_ERROR = 'E',
	OP_REPLY_VERBATIM_ERROR = 'V',
};

extern const struct sockaddr_un op_control_address;

/* The lock that shows that a daemon lives. It goes with the process, however that ends. */
struct op_error *op_control_lock_daemon(int *ret);
/* The daemon's process ID, or 0. Waits for a daemon that is in the middle of dying. */
pid_t op_control_daemon_pid(void);
/* Lets one opcontrol work at a time. */
struct op_error *op_control_lock_commands(int *ret);

/* @text needs OP_MAX_PACKET bytes. Returns the length. */
size_t op_control_pack(const struct op_error *error, char *text);
struct op_error *op_control_unpack(const char *text);

#endif
