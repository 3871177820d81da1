/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a lock is part of, and what its own words say. */
#ifndef OP_LOCK_HOME_H
#define OP_LOCK_HOME_H

#include <linux/sched.h>
#include <oprofile/ioctl.h>
#include <linux/percpu-rwsem.h>
#include <oprofile/locks.h>

/* Serves OP_IOC_SLAB_LAYOUT, which holds until the next call. Context: process. */
long op_slab_layout_ioctl(const struct op_slab_layout __user *from);

/* Context of all below: any, without preemption. The lock may have been freed. */

/* Fills in the home of the record's lock. The current task counts as its waiter. */
void op_lock_find_home(struct op_lock_record *record);
/* Returns false unless the lock itself shows that nobody holds it. */
bool op_lock_is_free(const void *lock, enum op_lock_type type);
/* Whether a spinlock shows that it has waiters, so that its release passes a tracepoint. */
bool op_spinlock_has_queue(const void *lock);
/* Whether a writer keeps new readers out. */
bool op_percpu_rwsem_is_blocked(const struct percpu_rw_semaphore *semaphore);
/* Returns the task that a mutex or an rwsem names as its one holder, or NULL. It may be gone. */
struct task_struct *op_lock_owner(const void *lock, enum op_lock_type type);

#endif
