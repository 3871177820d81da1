/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the module's records of memory into the samples of a recording. */
#ifndef OP_DAEMON_MEMORY_H
#define OP_DAEMON_MEMORY_H

#include "daemon/source_state.h"

/* The decoder's handlers; @context is a struct op_buffer_source. */
struct op_error *op_take_allocation_record(void *context, const struct op_allocation_record *record,
					   const struct op_sample_record *sample);
struct op_error *op_take_free_record(void *context, const struct op_free_record *record);

/* These three do nothing unless memory is recorded. Call the first just before a start. */
void op_memory_prepare(struct op_buffer_source *source);
/* Call this after each read. */
struct op_error *op_memory_catch_up(struct op_buffer_source *source);
/* Records what is live. Call it when sampling has stopped, and all records have been read. */
struct op_error *op_memory_conclude(struct op_buffer_source *source);
void op_memory_deinit(struct op_buffer_source *source);

#endif
