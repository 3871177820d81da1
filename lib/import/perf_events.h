/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes the events of a perf.data as a session does. */
#ifndef OP_IMPORT_PERF_EVENTS_H
#define OP_IMPORT_PERF_EVENTS_H

#include "lib/import/perf_header.h"
#include "libdb/session.h"

/* Fills in the row of @event, whose samples must have been found. Returns false without memory. */
bool op_perf_event_describe(const struct op_perf_header *header,
			    const struct op_recorded_event *event, struct op_event_row *ret);
/* Returns the bits of sample_type that some event with samples has. */
u64 op_perf_fields_of_any(const struct op_perf_header *header);
/* Returns those that all such events have. */
u64 op_perf_fields_of_all(const struct op_perf_header *header);

#endif
