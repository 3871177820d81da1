/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_LIBDB_OLD_LOCKS_H
#define OP_LIBDB_OLD_LOCKS_H

#include "libdb/session.h"

/*
 * In formats 2 and 3, the holders of timed waits are only a sample, and a spin carries its own
 * holder. This makes the rows of holders add up to those of the waiters, as in format 4. No name
 * gets more time than was seen, and the rest is unknown.
 *
 * It works on the samples from @first on, and their times. Returns false without memory.
 */
bool op_old_locks_divide(struct op_session *session, size_t first);

#endif
