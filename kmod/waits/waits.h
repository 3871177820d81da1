/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows each thread through its states, by probes in the scheduler.
 *
 * Context of all: process, under op_session_mutex. All do nothing unless the session's settings ask
 * for waits.
 */
#ifndef OP_WAITS_H
#define OP_WAITS_H

#include <oprofile/flight.h>

#include "kmod/stream/ring.h"
#include "kmod/waits/threads.h"

/* Returns the memory that op_waits_init() takes. */
unsigned long op_waits_bytes(void);
/* Allocates the tables and attaches the probes. Returns 0 or an error. */
int op_waits_init(void);
/* The probes must have been stopped. */
void op_waits_deinit(void);
void op_waits_start(void);
/* Stops the threads' clocks. op_waits_record_rest() must follow soon, while they still wait. */
void op_waits_stop(void);
/* Records the totals of all threads, and the waits that they were in at the stop. */
void op_waits_record_rest(void);
/* These two are about the waits that are under way, while the probes run. */
void op_waits_census(struct op_ring *ring, u64 now);
void op_waits_find_overdue(struct op_overdue_query *query);

/*
 * Is told of a thread in its last switch, or else after the stop. Its records go to @ring or,
 * without one, to this CPU's. Context: interrupts off.
 */
typedef void op_thread_observer(struct op_thread *thread, u64 now, struct op_ring *ring);
/* @observer may be NULL. The probes must not be running. */
void op_waits_set_observer(op_thread_observer *observer);

/*
 * Gives the current task, which has none, an entry. Returns NULL if that fails. Context: interrupts
 * off.
 */
struct op_thread *op_waits_add_current(void);

#endif
