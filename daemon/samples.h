/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the module's sample records into the samples of a recording. */
#ifndef OP_DAEMON_SAMPLES_H
#define OP_DAEMON_SAMPLES_H

#include "daemon/source_state.h"
#include "lib/driver/decoder.h"

/*
 * The decoder's handler of samples; @context is a struct op_buffer_source. A record that makes no
 * sense is counted as lost.
 */
struct op_error *op_take_sample_records(void *context, struct op_records *rest);
/* The same for the records of waits. */
struct op_error *op_take_wait_record(void *context, const struct op_wait_record *record,
				     const struct op_sample_record *sleeper,
				     const struct op_sample_record *waker);
struct op_error *op_take_thread_record(void *context, const struct op_thread_record *record);
/*
 * Resolves the task and the stack of a record inside another. @pieces needs room for
 * OP_MAX_DEPTH + 1. Unless @starts_at_pc, even the first frame is a return address.
 */
struct op_error *op_describe_actor(struct op_buffer_source *source,
				   const struct op_sample_record *record, bool starts_at_pc,
				   u32 *pieces, struct op_actor *ret);
struct op_error *op_take_stall_record(void *context, const struct op_stall_record *record);

/* Stalls with one such number never overlap. */
static inline u64 op_stall_place(const struct op_stall_record *record)
{
	return 2 * record->cpu + !!record->irqs_off;
}

#endif
