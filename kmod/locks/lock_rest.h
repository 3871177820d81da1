/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_LOCK_REST_H
#define OP_LOCK_REST_H

#include <linux/types.h>

/*
 * Records the waits that were still under way at @end, and the holds that they were waiting for.
 * That is what a deadlock looks like. Context: process, once no probe is active any more.
 */
void op_lock_record_rest(u64 end);

#endif
