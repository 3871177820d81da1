/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The probes in the kernel's allocators. Context of all: process. */
#ifndef OP_ALLOCATOR_HOOKS_H
#define OP_ALLOCATOR_HOOKS_H

/* Attaches all, or none. Returns 0 or an error. */
int op_allocator_hooks_attach(void);
/* Returns once none of them runs any more. */
void op_allocator_hooks_detach(void);
/* Counts the calls that the kernel could not probe, since the last time, as unseen allocations. */
void op_allocator_hooks_count_missed(void);

#endif
