/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SESSION_H
#define OP_SESSION_H

#include <linux/mutex.h>
#include <oprofile/ioctl.h>

/*
 *	CLOSED --open--> PAUSED --start--> RUNNING
 *	       <-close--        <--stop--
 */
enum op_session_state {
	OP_SESSION_CLOSED,
	OP_SESSION_PAUSED,
	OP_SESSION_RUNNING,
};

/*
 * Guards the state and the settings. Taken before the CPU hotplug lock, and never held across
 * an access to user memory, which could wait for any filesystem.
 */
extern struct mutex op_session_mutex;

/* The caller of all these holds op_session_mutex. */
enum op_session_state op_session_state(void);
int op_session_open(void);
void op_session_close(void);
int op_session_start(void);
void op_session_stop(void);
void op_session_request_dump(void);
void op_session_status(struct op_status *status);
__printf(2, 3) int op_session_fail(int error, const char *format, ...);
const char *op_session_last_error(void);

#endif
