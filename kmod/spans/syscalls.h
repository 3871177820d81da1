/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times system calls. Context of both: process, under op_session_mutex. */
#ifndef OP_SYSCALLS_H
#define OP_SYSCALLS_H

/* Returns 0 or an error. */
int op_syscalls_attach(void);
void op_syscalls_detach(void);

#endif
