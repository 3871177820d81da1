/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SETTINGS_H
#define OP_SETTINGS_H

#include <linux/cpumask.h>
#include <linux/time64.h>
#include <oprofile/ioctl.h>
#include <oprofile/records.h>

struct op_counter_settings {
	unsigned long enabled;
	unsigned long count;
	unsigned long kernel;
	unsigned long user;
	/* As in struct perf_event_attr. */
	unsigned long type;
	unsigned long config;
	unsigned long config1;
	unsigned long config2;
	unsigned long kprobe; /* an address; with one, the type must be that of perf's kprobes */
	unsigned long field; /* these two are as in <oprofile/fields.h> */
	unsigned long weight;
	/* OProfile's way to describe a raw event. They are used if config is 0. */
	unsigned long event;
	unsigned long unit_mask;
	unsigned long extra;
};

struct op_settings {
	unsigned long buffer_size;
	unsigned long buffer_watershed;
	unsigned long cpu_buffer_size;
	unsigned long backtrace_depth;
	unsigned long stream_version;
	unsigned long frequency;
	unsigned long target_pid;
	unsigned long target_cgroup; /* its ID; if not 0, it counts in place of the process */
	unsigned long target_only;
	unsigned long off_cpu;
	unsigned long locks;
	unsigned long calls;
	unsigned long deferred;
	unsigned long memory; /* the step in bytes, or 0 */
	unsigned long stalls;
	unsigned long keep;
	unsigned long unwind_memory; /* in MiB */
	enum op_sampler_id sampler;
	enum op_nmi_clock nmi_clock;
	int pacer_cpu; /* or -1 */
	struct cpumask cpus;
	struct op_counter_settings counters[OP_MAX_COUNTERS];
};

/* What the control files show. Under the session's mutex. */
extern struct op_settings op_settings;
/* The settings as they were at the open. Only the depth changes later, at each start. */
extern struct op_settings op_session_settings;
extern const char *const op_sampler_names[OP_NR_SAMPLERS];
extern const char *const op_nmi_clock_names[OP_NR_NMI_CLOCKS];

/* Restores the defaults in op_settings. The caller holds op_session_mutex. */
void op_settings_reset(void);
/* Returns whether any counter is enabled. Context: any. */
bool op_settings_use_counters(const struct op_settings *settings);
/* Returns 0 if @settings are usable, or op_fail()'s error. The caller holds op_session_mutex. */
int op_settings_check(const struct op_settings *settings);

/* Returns the nanoseconds between a timer's ticks. @settings must have passed the check. */
static inline u32 op_settings_period(const struct op_settings *settings)
{
	return NSEC_PER_SEC / settings->frequency;
}

/* Only version 2 of the stream can carry waits and locks. */
static inline bool op_settings_want_waits(const struct op_settings *settings)
{
	return settings->off_cpu && settings->stream_version == OP_RECORDS_VERSION;
}

static inline bool op_settings_want_locks(const struct op_settings *settings)
{
	return settings->locks && settings->stream_version == OP_RECORDS_VERSION;
}

static inline bool op_settings_want_flight(const struct op_settings *settings)
{
	return settings->keep && settings->stream_version == OP_RECORDS_VERSION;
}

static inline bool op_settings_want_only_targets(const struct op_settings *settings)
{
	return (settings->target_pid || settings->target_cgroup) && settings->target_only;
}

/* OProfile's readers send no unwind tables, and expect stacks by frame pointers. */
static inline bool op_settings_want_tables(const struct op_settings *settings)
{
	return settings->unwind_memory && settings->stream_version == OP_RECORDS_VERSION;
}

/* Events do not tick, so they cannot time a stall. */
static inline bool op_settings_want_stalls(const struct op_settings *settings)
{
	return settings->stalls && settings->stream_version == OP_RECORDS_VERSION &&
		!op_settings_use_counters(settings);
}

/* Returns whether the stream has version 2. Context: any, while the buffer is open. */
static inline bool op_stream_has_records(void)
{
	return op_session_settings.stream_version == OP_RECORDS_VERSION;
}

#endif
