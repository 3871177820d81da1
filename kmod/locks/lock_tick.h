/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a CPU sample shows about locks. Some waiters pass no tracepoint: the first one of a queued
 * spinlock, all of them in most guests, an rwlock's readers in interrupts, and an rwsem's spinning
 * writers. A hook notes which lock such code is after, and a tick finds it still at that.
 */
#ifndef OP_LOCK_TICK_H
#define OP_LOCK_TICK_H

#include <oprofile/locks.h>

#include "kmod/sampling/sample.h"

/* Context of all: NMI, or any other without preemption, unless one says otherwise. */

/* Says whether op_lock_note_entry() will be called. Context: process, while no sampler runs. */
void op_lock_ticks_start(bool sees_entries);

struct op_hooked_call {
	unsigned long function;
	unsigned long return_address;
};

/* The caller enters a slow path for @lock. */
void op_lock_note_entry(void *lock, enum op_lock_type type, struct op_hooked_call call);

/* Finds the waits that ticks meet. */
extern const struct op_sample_observer op_lock_ticks;

#endif
