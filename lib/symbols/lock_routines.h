/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the kernel's and libc's locking code by the names of its functions. */
#ifndef OP_SYMBOLS_LOCK_ROUTINES_H
#define OP_SYMBOLS_LOCK_ROUTINES_H

enum op_lock_role {
	OP_ROLE_LOCKING = 1, /* takes, waits for or releases a lock. The next three imply this. */
	OP_ROLE_SPINS = 2, /* waits for a lock of any type on its CPU */
	OP_ROLE_AWAITS_SPINLOCK = 4, /* its first argument is the spinlock */
	OP_ROLE_RELEASES = 8, /* a sleeping lock */
	OP_ROLE_TAKES_RUN_QUEUE = 16,
	OP_ROLE_DELAYS = 32, /* only lets time pass or reads the clock, for its caller */
};

/* Returns the bits of enum op_lock_role for the function @name, which may be NULL. */
unsigned int op_lock_roles(const char *name);

#endif
