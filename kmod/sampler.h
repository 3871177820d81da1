/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SAMPLER_H
#define OP_SAMPLER_H

#include "settings.h"

/*
 * A source of samples. @prove, @start, @stop and @status run under the session's mutex. The
 * settings stay valid until the buffer is closed.
 */
struct op_sampler {
	enum op_sampler_id id;
	/* Show that interrupts arrive, or say why not through op_session_fail(). */
	int (*prove)(const struct op_settings *settings);
	/* Runs after @cpu_start has run for each online CPU. Optional. */
	int (*start)(void);
	/* Runs after @cpu_stop has, also if @start failed. Optional. */
	void (*stop)(void);
	/* These two run under the CPU hotplug lock, on any CPU. */
	void (*cpu_start)(unsigned int cpu);
	void (*cpu_stop)(unsigned int cpu);
	void (*status)(struct op_status *status);
};

extern const struct op_sampler op_pmu_sampler, op_nmi_sampler, op_timer_sampler;

int op_samplers_init(void);
void op_samplers_deinit(void);
bool op_samplers_timer_forced(void);

int op_sampler_choose(const struct op_settings *settings);
int op_sampler_start(void);
void op_sampler_stop(void);
void op_sampler_status(struct op_status *status);

#endif
