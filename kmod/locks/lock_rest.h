/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_LOCK_REST_H
#define OP_LOCK_REST_H

#include <linux/types.h>

struct op_ring;

/*
 * Records the waits that were still under way at @end, and the holds that they were waiting for.
 * That is what a deadlock looks like. Context: process, once no probe is active any more.
 */
void op_lock_record_rest(u64 end);
/* The same for only the waiters that sleep. The probes may run, and it changes nothing of theirs.
 */
void op_lock_record_sleepers(struct op_ring *ring, u64 now);

#endif
