/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the kernel's and libc's locking code by the names of its functions. */
#ifndef OP_SYMBOLS_LOCK_ROUTINES_H
#define OP_SYMBOLS_LOCK_ROUTINES_H

enum op_lock_role {
	OP_ROLE_LOCKING =
		1, /* takes, waits for or releases a lock. All but the last two imply this. */
	OP_ROLE_SPINS = 2, /* waits for a lock of any type on its CPU */
	OP_ROLE_AWAITS_SPINLOCK = 4,
	OP_ROLE_AWAITS_READ_LOCK = 8,
	OP_ROLE_AWAITS_WRITE_LOCK = 16,
	OP_ROLE_AWAITS_RWSEM = 32,
	OP_ROLE_RELEASES = 64, /* a sleeping lock */
	OP_ROLE_TAKES_RUN_QUEUE = 128,
	OP_ROLE_TAKES_PERCPU = 256,
	OP_ROLE_SLEEPS = 512, /* only leaves the CPU, for its caller */
	OP_ROLE_DELAYS = 1024, /* only lets time pass or reads the clock, for its caller */
};

/* Returns the bits of enum op_lock_role for the function @name, which may be NULL. */
unsigned int op_lock_roles(const char *name);

#endif
