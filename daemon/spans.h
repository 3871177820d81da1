/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Handlers for the decoder, whose context is a struct op_buffer_source. */
#ifndef OP_DAEMON_SPANS_H
#define OP_DAEMON_SPANS_H

#include "daemon/source_state.h"

struct op_error *op_take_calls_record(void *context, const struct op_calls_record *record);
struct op_error *op_take_span_record(void *context, const struct op_span_record *record,
				     const struct op_sample_record *owner,
				     const struct op_sample_record *requester);

#endif
