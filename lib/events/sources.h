/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sources of event names. A find function fills in the name and the encoding, and returns
 * false for a name that is not its own.
 */
#ifndef OP_EVENTS_SOURCES_H
#define OP_EVENTS_SOURCES_H

#include "lib/events/description.h"

#define OP_PMU_DIR "/sys/bus/event_source/devices"

bool op_generic_event_find(struct op_event *event, const char *name);
/* Finds a vendor's name for an event that every CPU has. It serves CPUs that libpfm4 lacks. */
bool op_generic_event_find_alias(struct op_event *event, const char *name);
/* Returns the description of a generic event or of its alias, or else @name itself. */
const char *op_generic_event_description(const char *name);
/* Returns NULL unless these numbers are those of a generic event. */
const char *op_generic_event_name(u32 type, u64 config);
void op_generic_events_visit(op_event_visitor *visit, void *context);

/* @mask may be NULL. A known event with a bad mask sets *@err. */
bool op_vendor_event_find(struct op_event *event, const char *name, const char *mask,
			  struct op_error **err);
void op_vendor_events_visit(op_event_visitor *visit, void *context);
/* The name of the CPU's event table, or NULL if libpfm4 has none for it. */
const char *op_vendor_model(void);
/*
 * Makes the vendor's events those of another CPU, named as by OProfile or by libpfm4. Call it
 * before any other function that looks at events.
 */
struct op_error *op_vendor_force_model(const char *name);
/* Whether such a CPU has been chosen, and libpfm4 has a table for it. */
bool op_vendor_model_is_forced(void);

/* @name is NAME, PMU/NAME/, or a raw code as PMU/rHEX/. @root is OP_PMU_DIR. */
bool op_sysfs_event_find(struct op_event *event, const char *root, const char *name);
void op_sysfs_events_visit(const char *root, op_event_visitor *visit, void *context);
/* Returns the number of PMUs that list their own CPUs. It is 0 if the only PMU is plain "cpu". */
size_t op_sysfs_kinds_of_core(const char *root);

bool op_tracepoint_find(struct op_event *event, const char *name);
/* Returns its file "format" as allocated text, or NULL if @name is no tracepoint. */
char *op_tracepoint_format(const char *name);
/* Whether tracefs is mounted, and we may read it. */
bool op_tracepoints_visible(void);
void op_tracepoints_visit(op_event_visitor *visit, void *context);

#define OP_KPROBE_PREFIX "kprobe:"
/* @name starts with that. The function's address becomes the third config. */
struct op_error *op_kprobe_find(struct op_event *event, const char *name);
/* Returns perf's type for such events, or UINT32_MAX if the kernel has none. */
u32 op_kprobe_type(void);

#endif
