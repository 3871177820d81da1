/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How opcontrol and the daemon find each other and talk.
 *
 * A request is one packet: a verb, then for "save" and "snapshot" a space and the name. The daemon
 * answers with OP_REPLY_WORKING at once and now and then, and with the result when it is done.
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
/* What --status says of a flight recorder. */
#define OP_FLIGHT_FILE OP_RUN_DIR "/flight"
#define OP_MAX_PACKET 8192

enum op_reply {
	OP_REPLY_WORKING = 'W',
	OP_REPLY_DONE = 'D', /* for a snapshot, its name follows */
	OP_REPLY_BEGUN = 'B', /* all samples are in the log, and it is still being stored */
	OP_REPLY_ERROR = 'E',
	OP_REPLY_VERBATIM_ERROR = 'V',
};

extern const struct sockaddr_un op_control_address;

/*
 * Takes the lock that the daemon holds while it runs, or fails if another daemon has it. The lock
 * lasts until *@ret is closed or the process ends, however it ends.
 */
struct op_error *op_control_lock_daemon(int *ret);
/* The daemon's process ID, or 0. Waits for a daemon that is in the middle of dying. */
pid_t op_control_daemon_pid(void);
/*
 * Waits for the command lock, which lets one opcontrol work at a time. Closing *@ret releases it.
 */
struct op_error *op_control_lock_commands(int *ret);

/*
 * Writes the reply for @error, or for success if that is NULL, and returns its length. @text needs
 * OP_MAX_PACKET bytes.
 */
size_t op_control_pack(const struct op_error *error, char *text);
/* Returns the error that a reply holds, or NULL if it holds none. */
struct op_error *op_control_unpack(const char *text);

#endif
