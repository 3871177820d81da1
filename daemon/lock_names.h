/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the lock of a record, and takes the locking code off the record's stack. */
#ifndef OP_DAEMON_LOCK_NAMES_H
#define OP_DAEMON_LOCK_NAMES_H

#include "daemon/kernel_watch.h"
#include "lib/driver/lock_join.h"

/* Set @kernel, and zero the rest. */
struct op_lock_names {
	struct op_kernel_watch *kernel;
	struct op_table functions;
	struct op_table symbols;
	struct op_table call_sites;
	struct op_table run_queues; /* the addresses that are known to be their locks */
};

void op_lock_names_deinit(struct op_lock_names *names);
/*
 * Makes an item of a record, with a sample that the caller frees. A tick that spins for a spinlock
 * unseen by the tracepoints gets that type. Returns false without memory.
 */
bool op_lock_names_describe(struct op_lock_names *names, const struct op_lock_record *record,
			    const struct op_sample_record *sample, struct op_lock_item *ret);
/*
 * Returns the name of the lock that @item waits for, or NULL without memory. A lock without an
 * address is taken for the one that this place in the code has always waited for.
 */
const char *op_lock_name(struct op_lock_names *names, const struct op_lock_item *item);

#endif
