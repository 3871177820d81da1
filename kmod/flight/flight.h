/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's part of the flight recorder.
 *
 * Context of all: process, under op_session_mutex. All do nothing unless the file "keep" held 1.
 */
#ifndef OP_FLIGHT_H
#define OP_FLIGHT_H

#include <linux/types.h>

/* Returns the memory that the session needs for it. */
unsigned long op_flight_bytes(void);
/* Call this once the rings are there. Returns 0 or -ENOMEM. */
int op_flight_init(void);
/* The sampler must have stopped. */
void op_flight_deinit(void);
/* Serves the commands of <oprofile/flight.h>. */
long op_flight_ioctl(unsigned int command, void __user *argument, bool is_running);

#endif
