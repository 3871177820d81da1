/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts calls, and writes the records of calls and of spans. */
#ifndef OP_SPAN_RECORD_H
#define OP_SPAN_RECORD_H

#include "kmod/spans/span_state.h"

/* Context of these three: between op_span_enter() and op_span_leave(). */

/* Counts a call that has returned @now, and writes its span if that matters. */
void op_call_end(struct op_span_place *place, unsigned int number, u64 start, u64 now);
/* Writes the span of the deferred work that ends @now. */
void op_deferred_write(struct op_span_place *place, u64 now);
/* Writes the counts of @space to this CPU's ring. That may be another CPU's, if that is offline. */
void op_calls_flush(struct op_span_space *space);

/* Without a @ring, these two write to this CPU's. Context: the same, or after the stop. */

/* Writes the spans that @thread is still in at @end. @scratch has OP_RECORD_MAX_WORDS. */
void op_spans_write_unfinished(struct op_thread *thread, u64 end, struct op_sample_record *scratch,
			       struct op_ring *ring);
/* Writes that @count calls, of no known task, had this outcome. */
void op_calls_write_untimed(unsigned int number, enum op_span_outcome outcome, u64 count,
			    struct op_ring *ring);

#endif
