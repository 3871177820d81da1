/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SETTINGS_H
#define OP_SETTINGS_H

#include <linux/cpumask.h>
#include <oprofile/ioctl.h>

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
	/* The classic way to say a raw config. */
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
	unsigned long target_only;
	enum op_sampler_id sampler;
	int pacer_cpu; /* or -1 */
	struct cpumask cpus;
	struct op_counter_settings counters[OP_MAX_COUNTERS];
};

/* What the control files show. Under the session's mutex. */
extern struct op_settings op_settings;
extern const char *const op_sampler_names[OP_NR_SAMPLERS];

void op_settings_reset(void);
bool op_settings_use_counters(const struct op_settings *settings);
int op_settings_check(const struct op_settings *settings);

#endif
