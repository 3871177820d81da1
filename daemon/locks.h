/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the module's records about locks into the samples of a recording. */
#ifndef OP_DAEMON_LOCKS_H
#define OP_DAEMON_LOCKS_H

#include "daemon/source_state.h"

/* Does nothing unless the recording keeps locks. Deinit must follow in any case. */
struct op_error *op_locks_init(struct op_buffer_source *source);
void op_locks_deinit(struct op_buffer_source *source);
/* The decoder's handler of these records; @context is a struct op_buffer_source. */
struct op_error *op_take_lock_record(void *context, const struct op_lock_record *record,
				     const struct op_sample_record *sample);
/*
 * Adds the waits to the recording whose holders must have been read by now. Call it after each
 * read. With @is_last, sampling has stopped and all has been read.
 */
struct op_error *op_locks_settle(struct op_buffer_source *source, bool is_last);
/* Settles the waits that have ended, at once. A holder whose record is late stays unknown. */
struct op_error *op_locks_settle_all_read(struct op_buffer_source *source);

#endif
