/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes the stacks of the waits that are kept, and writes the records of waits and threads. */
#ifndef OP_WAIT_RECORD_H
#define OP_WAIT_RECORD_H

#include "kmod/waits/threads.h"

/* Returns the memory that op_wait_records_init() takes. Context: any. */
unsigned long op_wait_records_bytes(void);
/* Returns 0 or -ENOMEM. Context of these three: process, while no probe runs. */
int op_wait_records_init(void);
void op_wait_records_deinit(void);
/* Waits for the records that op_wait_record_on_resume() has put off. */
void op_wait_records_sync(void);

/* Context of these two: the scheduler's probes, with interrupts off. None waits for a lock. */

/* Records the sleep of @thread, if one is kept, and @queued. @next is about to run on this CPU. */
void op_wait_record_on_resume(struct op_thread *thread, struct task_struct *next,
			      struct op_wait_part queued, u64 now);
/* Records the totals of a thread that has ended. */
void op_wait_record_exit(const struct op_thread *thread);

/* Context of these two: process, under op_session_mutex. No probe may write @thread. */

/* Records the totals of a thread that outlives the stop at @end. */
void op_wait_record_last_totals(struct op_thread *thread, u64 end);
/* Records the wait that @thread was in at @end, if any. @key is its task, which may be gone. */
void op_wait_record_unfinished(struct op_thread *thread, const struct task_struct *key, u64 end,
			       struct op_ring *ring);
/* Returns the task that has the ID of @thread now, or NULL. Context: under RCU. */
struct task_struct *op_thread_task(const struct op_thread *thread);

#endif
