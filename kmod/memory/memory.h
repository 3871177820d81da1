/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The life of the probes of --memory. Each does nothing unless the session asks for memory.
 * Context of all: process, under op_session_mutex.
 */
#ifndef OP_MEMORY_H
#define OP_MEMORY_H

#include <oprofile/memory.h>

unsigned long op_memory_bytes(void);
int op_memory_init(void);
void op_memory_deinit(void);
void op_memory_start(void);
/* Takes no more samples. */
void op_memory_stop(void);
/* Waits for the frees that only lack a grace period. What is left then are the survivors. */
void op_memory_settle(void);
long op_survivors_ioctl(struct op_survivors_query __user *argument);

#endif
