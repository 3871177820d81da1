/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sources of event names. A find function fills in the name and the encoding, and returns
 * false for a name that is not its own.
 */
#ifndef OP_EVENTS_SOURCES_H
#define OP_EVENTS_SOURCES_H

#include "lib/events/event.h"

#define OP_PMU_DIR "/sys/bus/event_source/devices"

bool op_generic_event_find(struct op_event *event, const char *name);
/* Vendors' names for what every CPU can count; for CPUs that libpfm4 does not know. */
bool op_generic_event_find_alias(struct op_event *event, const char *name);
const char *op_generic_event_description(const char *name);
void op_generic_events_visit(op_event_visitor *visit, void *context);

/* @mask may be NULL. A known event with a bad mask sets *@err. */
bool op_vendor_event_find(struct op_event *event, const char *name, const char *mask,
			  struct op_error **err);
void op_vendor_events_visit(op_event_visitor *visit, void *context);
/* The name of the CPU's event table, or NULL if libpfm4 has none for it. */
const char *op_vendor_model(void);
/* Answer for another CPU, named as by OProfile or by libpfm4. Must come before all else. */
struct op_error *op_vendor_force_model(const char *name);
bool op_vendor_model_is_forced(void);

/* @name is NAME or PMU/NAME/. @root is OP_PMU_DIR. */
bool op_sysfs_event_find(struct op_event *event, const char *root, const char *name);
void op_sysfs_events_visit(const char *root, op_event_visitor *visit, void *context);

bool op_tracepoint_find(struct op_event *event, const char *name);
/* Whether tracefs is mounted, and we may read it. */
bool op_tracepoints_visible(void);
void op_tracepoints_visit(op_event_visitor *visit, void *context);

#endif
