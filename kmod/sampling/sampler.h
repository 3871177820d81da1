/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SAMPLER_H
#define OP_SAMPLER_H

#include "kmod/base/settings.h"

/*
 * A source of samples. All calls but @init, @deinit and those for hotplug run under the session's
 * mutex. The settings stay valid until the buffer is closed.
 */
struct op_sampler {
	enum op_sampler_id id;
	/* These two run when the module is loaded and unloaded. Optional. */
	int (*init)(void);
	void (*deinit)(void);
	/* Checks at the open that this sampler works here. Returns 0, or op_fail()'s error. */
	int (*prove)(const struct op_settings *settings);
	/* Runs before @cpu_start runs for each online CPU. Optional. */
	void (*prepare)(void);
	/* Runs after @cpu_start has run for each online CPU. Optional. */
	int (*start)(void);
	/* Runs after @cpu_stop has run for each online CPU, also if @start failed. Optional. */
	void (*stop)(void);
	/* These two run under the CPU hotplug lock, on any CPU. */
	void (*cpu_start)(unsigned int cpu);
	void (*cpu_stop)(unsigned int cpu);
	/* Adds what only this sampler knows to @status. Optional. */
	void (*status)(struct op_status *status);
	/* Says which clock it has, or why none. Also runs if @prove has failed. Optional. */
	void (*clock_status)(struct op_pace_status *status);
};

extern const struct op_sampler op_pmu_sampler, op_nmi_sampler, op_timer_sampler;

/* Sets up all samplers and follows CPU hotplug. Returns 0 or an error. Context: module load. */
int op_samplers_init(void);
/* Undoes op_samplers_init(). Context: module unload. */
void op_samplers_deinit(void);
/* Returns whether the module was loaded with timer=1. Context: any. */
bool op_samplers_timer_forced(void);

/* The callers of all functions below hold op_session_mutex, and not the CPU hotplug lock. */

/*
 * Chooses the first sampler that @settings allow and that works here. @settings must stay valid
 * until the buffer is closed. Returns 0, or an error through op_fail().
 */
int op_sampler_choose(const struct op_settings *settings);
/* Whether the chosen sampler follows a clock, and so also ticks while a CPU is idle. */
bool op_sampler_is_timer(void);
/* Whether its ticks are sure to come also while interrupts are off. */
bool op_sampler_sees_irqs_off(void);
/* Does the slow part of a start, which is not timed. op_sampler_start() must follow. */
void op_sampler_prepare(void);
/*
 * Starts the chosen sampler on the sampled CPUs. Returns 0, or an error through op_fail().
 * op_sampler_stop() must follow, also after a failure.
 */
int op_sampler_start(void);
/* Stops the chosen sampler. Samples that have begun may still be running afterwards. */
void op_sampler_stop(void);
/* Fills in the sampler's part of @status: its ID, times, periods and counts. */
void op_sampler_status(struct op_status *status);
/* Returns the part of the sampled CPUs' time in which they were not idle. */
u64 op_sampler_busy_ns(void);
/* Fills in all of @status. */
void op_sampler_pace_status(struct op_pace_status *status);

#endif
