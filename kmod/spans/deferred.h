/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows work items, timers and block requests from their request to their run. Context of both:
 * process, under op_session_mutex.
 */
#ifndef OP_DEFERRED_H
#define OP_DEFERRED_H

/* Returns 0 or an error. */
int op_deferred_attach(void);
void op_deferred_detach(void);

#endif
