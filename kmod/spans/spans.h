/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Times calls, and finds who has asked for deferred work. Both build on the threads of waits.h.
 *
 * Context of all: process, under op_session_mutex. All do nothing unless the session's settings ask
 * for one of the two.
 */
#ifndef OP_SPANS_H
#define OP_SPANS_H

#include <linux/compiler_types.h>

/* Returns the memory that op_spans_init() takes. */
unsigned long op_spans_bytes(void);
/* Returns 0 or an error. */
int op_spans_init(void);
void op_spans_deinit(void);
/* These come after op_waits_start() and after op_waits_stop(). */
void op_spans_start(void);
void op_spans_stop(void);
/* Handles the ioctls of oprofile/spans.h. */
long op_spans_ioctl(unsigned int command, const void __user *argument);

#endif
