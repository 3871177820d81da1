/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the lock of a record, and takes the locking code off the record's stack. */
#ifndef OP_DAEMON_LOCK_NAMES_H
#define OP_DAEMON_LOCK_NAMES_H

#include "daemon/kernel_watch.h"
#include "daemon/object_names.h"
#include "lib/driver/lock_join.h"

/* A zeroed one can only be ended. */
struct op_lock_names {
	struct op_kernel_watch *kernel;
	struct op_object_names objects;
	struct op_table functions;
	struct op_table symbols;
	struct op_table members;
	struct op_table call_sites;
	struct op_table locks; /* what has been learnt of each address */
};

void op_lock_names_init(struct op_lock_names *names, struct op_kernel_watch *kernel);
void op_lock_names_deinit(struct op_lock_names *names);
/*
 * Makes an item of a record and its @sample, which may be NULL. The caller frees the item's own. A
 * tick that has no type gets the one that its stack shows. Returns false without memory.
 */
bool op_lock_names_describe(struct op_lock_names *names, const struct op_lock_record *record,
			    const struct op_sample_record *sample, struct op_lock_item *ret);
/*
 * Returns the name of the lock that @item waits for, or NULL without memory. A lock without an
 * address is taken for the one that this place in the code has always waited for.
 */
const char *op_lock_name(struct op_lock_names *names, const struct op_lock_item *item);

/* False for a tick that is in no wait, and for a wake-up that was no release. */
static inline bool op_lock_item_says_something(const struct op_lock_item *item)
{
	return item->record.event == OP_LOCK_HOLD ? item->record.lock : item->record.type;
}

#endif
