/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Times the waits for contended locks, by probes in their slow paths.
 *
 * Context of all: process, under op_session_mutex. All do nothing unless the session's settings ask
 * for locks.
 */
#ifndef OP_LOCKS_H
#define OP_LOCKS_H

#include <linux/types.h>

struct op_ring;

/* Returns the memory that op_locks_init() takes. */
unsigned long op_locks_bytes(void);
/* Allocates the tables and attaches the probes. Returns 0 or an error. */
int op_locks_init(void);
/* The probes must have been stopped. */
void op_locks_deinit(void);
/* Call this before the sampler starts. */
void op_locks_start(bool ticks_see_irqs_off);
/* Probes that are under way finish within an RCU grace period. */
void op_locks_stop(void);
/* Call this after that period. It records the waits that were still under way. */
void op_locks_record_rest(void);
/* Records the sleeping waits that are under way, and their holders, while the probes run. */
void op_locks_census(struct op_ring *ring, u64 now);

#endif
