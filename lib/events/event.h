/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the name of an event to what perf_event_open() and the module need to count it. */
#ifndef OP_EVENTS_EVENT_H
#define OP_EVENTS_EVENT_H

#include "lib/events/description.h"

#define OP_DEFAULT_EVENT "CPU_CLK_UNHALTED:100000:0:1:1"

/*
 * Parses NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], and looks the name up. Without @has_count, as for
 * events that are only counted, @spec has no COUNT field.
 */
struct op_error *op_event_parse(struct op_event *event, const char *spec, bool has_count);

typedef struct op_error *op_spec_handler(void *context, const char *spec);

/* Calls @handler with @spec or, if its name is a glob such as kmem:*, for each tracepoint that
 * fits. */
struct op_error *op_event_expand(const char *spec, op_spec_handler *handler, void *context);
/* Writes @event in that form, with all five fields. */
void op_event_format(const struct op_event *event, char spec[OP_EVENT_SPEC_SIZE]);
/* Returns the lowest count between two samples that is allowed for the event. */
u64 op_event_min_count(u32 type, u64 config);
/* Whether events of this perf type need a hardware counter. */
bool op_event_type_is_hardware(u32 type);
/*
 * Returns the bits of enum op_sight that say whether such a perf event, on this machine, sees code
 * that runs with interrupts off.
 */
unsigned int op_event_sight(enum op_unit unit, bool is_hardware);
/* Calls @visit for every event whose name is known here, even if this machine cannot count it. */
void op_events_visit(op_event_visitor *visit, void *context, bool with_tracepoints);
/* Asks the kernel whether it can count the event. Without the rights to ask, the answer is yes. */
bool op_event_is_supported(u32 type, u64 config);
/* Whether this machine has hardware counters that can count cycles. */
bool op_events_have_counters(void);

#endif
