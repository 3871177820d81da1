/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Hooks, by ftrace, where the locks have no tracepoints. Without them, fewer holders are known.
 *
 * Those on the slow paths stay for as long as the probes are active. Those on the releases tax
 * every unlock, so they are there only while locks are contended.
 */
#ifndef OP_LOCK_HOOKS_H
#define OP_LOCK_HOOKS_H

#include <linux/types.h>

/* Context of these three: process. This one returns whether the slow paths have their hooks. */
bool op_lock_hooks_start(void);
/* This does not wait for the hooks to go, as ftrace waits for every task to leave its CPU. */
void op_lock_hooks_stop(void);
/* This does. Call it once, as the module is unloaded. */
void op_lock_hooks_deinit(void);
/* Keeps the hooks on the releases, or has them put back soon. Context: NMI, while active. */
void op_lock_note_contention(void);

#endif
