// SPDX-License-Identifier: GPL-2.0-or-later
/* Choose a sampler, and run it on the chosen CPUs as they come and go. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/moduleparam.h>

#include "kmod/base/idle_time.h"
#include "kmod/base/last_error.h"
#include "kmod/sampling/rate.h"
#include "kmod/sampling/sampler.h"
#include "kmod/stream/cpu_buffer.h"

#define FIRST_TICK_TIMEOUT (5 * HZ)

static bool force_timer;
module_param_named(timer, force_timer, bool, 0444);
MODULE_PARM_DESC(timer, "Leave the hardware counters out of the automatic choice");

/* In order of preference. */
static const struct op_sampler *const samplers[] = {
	&op_pmu_sampler,
#ifdef CONFIG_X86_LOCAL_APIC
	&op_nmi_sampler,
#endif
	&op_timer_sampler,
};

static const struct op_sampler *chosen;
static const struct op_sampler *tried_with_clock; /* or NULL; it may not have been chosen */
static const struct op_settings *settings;
static int hotplug_state;

/* Changed under the session's mutex and the hotplug read lock, or by hotplug itself. */
static struct {
	bool running;
	unsigned int nr_cpus;
	u64 started;
	u64 since;
	u64 enabled_ns;
	u64 cpu_ns;
	u64 idle_ns; /* less the readings of op_idle_ns() at which the running CPUs came */
} run;

bool op_samplers_timer_forced(void)
{
	return force_timer;
}

static void account_time(void)
{
	u64 now = ktime_get_ns();

	if (run.running) {
		run.enabled_ns += now - run.since;
		run.cpu_ns += (now - run.since) * run.nr_cpus;
	}
	run.since = now;
}

static int cpu_came(unsigned int cpu)
{
	if (run.running && cpumask_test_cpu(cpu, &settings->cpus)) {
		account_time();
		run.nr_cpus++;
		run.idle_ns -= op_idle_ns(cpu);
		/* A failure shows as lost samples, and is no reason to keep the CPU offline. */
		op_cpu_buffer_allocate(cpu);
		chosen->cpu_start(cpu);
	}
	return 0;
}

static int cpu_goes(unsigned int cpu)
{
	if (run.running && cpumask_test_cpu(cpu, &settings->cpus)) {
		chosen->cpu_stop(cpu);
		account_time();
		run.nr_cpus--;
		run.idle_ns += op_idle_ns(cpu);
	}
	return 0;
}

static enum op_sampler_id wanted_sampler(void)
{
	if (settings->sampler != OP_SAMPLER_AUTO)
		return settings->sampler;
	if (op_settings_use_counters(settings))
		return OP_SAMPLER_PMU;
	if (settings->pacer_cpu >= 0 || settings->nmi_clock != OP_NMI_CLOCK_AUTO)
		return OP_SAMPLER_NMI_TIMER;
	return OP_SAMPLER_AUTO;
}

/*
 * A tick in a wait for a lock stands for the time since the tick before, which cycles tell only
 * roughly. A counter can still be the clock of nmi-timer.
 */
static bool avoids_pmu(void)
{
	return force_timer || (IS_ENABLED(CONFIG_X86) && op_settings_want_locks(settings));
}

int op_sampler_choose(const struct op_settings *session_settings)
{
	enum op_sampler_id wanted;
	unsigned int i;
	int err;

	settings = session_settings;
	wanted = wanted_sampler();
	if (wanted != OP_SAMPLER_PMU && op_settings_use_counters(settings))
		return op_fail(-EINVAL, "events need the pmu sampler, not %s",
			       op_sampler_names[wanted]);
	if (wanted != OP_SAMPLER_NMI_TIMER && settings->pacer_cpu >= 0)
		return op_fail(-EINVAL, "only nmi-timer has a pacer, not %s",
			       op_sampler_names[wanted]);
	if (wanted != OP_SAMPLER_NMI_TIMER && settings->nmi_clock != OP_NMI_CLOCK_AUTO)
		return op_fail(-EINVAL, "only nmi-timer has a choice of clocks, not %s",
			       op_sampler_names[wanted]);

	tried_with_clock = NULL;
	op_rate_reset(op_settings_period(settings));
	err = op_fail(-EOPNOTSUPP, "this architecture has no %s", op_sampler_names[wanted]);
	for (i = 0; err && i < ARRAY_SIZE(samplers); i++) {
		chosen = samplers[i];
		if (wanted != chosen->id &&
		    (wanted != OP_SAMPLER_AUTO || (avoids_pmu() && chosen->id == OP_SAMPLER_PMU)))
			continue;
		err = chosen->prove(settings);
		if (chosen->clock_status)
			tried_with_clock = chosen;
	}
	cpus_read_lock();
	run.started = 0;
	run.enabled_ns = 0;
	run.cpu_ns = 0;
	run.idle_ns = 0;
	cpus_read_unlock();
	return err;
}

static unsigned long count_ticks(void)
{
	unsigned long ticks = 0;
	int cpu;

	for_each_cpu(cpu, &settings->cpus)
		ticks += local_read(&per_cpu_ptr(&op_cpu_buffers, cpu)->interrupts[0]);
	return ticks;
}

static int wait_for_tick(unsigned long ticks_before)
{
	unsigned long deadline = jiffies + FIRST_TICK_TIMEOUT;

	while (count_ticks() == ticks_before) {
		if (time_after(jiffies, deadline))
			return op_fail(-ETIMEDOUT, "the timer does not tick");
		usleep_range(500, 1000);
	}
	return 0;
}

void op_sampler_prepare(void)
{
	if (chosen->prepare)
		chosen->prepare();
}

bool op_sampler_sees_irqs_off(void)
{
	return IS_ENABLED(CONFIG_X86) && chosen->id == OP_SAMPLER_NMI_TIMER;
}

bool op_sampler_is_timer(void)
{
	return chosen->id != OP_SAMPLER_PMU;
}

int op_sampler_start(void)
{
	unsigned long ticks_before = count_ticks();
	int cpu;

	cpus_read_lock();
	account_time();
	run.running = true;
	run.started = run.since;
	for_each_online_cpu(cpu)
		cpu_came(cpu);
	cpus_read_unlock();
	/* A timer must tick before we report success. Events may be rare, so none is awaited. */
	return chosen->start ? chosen->start() : wait_for_tick(ticks_before);
}

void op_sampler_stop(void)
{
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		cpu_goes(cpu);
	account_time();
	run.running = false;
	cpus_read_unlock();
	if (chosen->stop)
		chosen->stop();
}

void op_sampler_status(struct op_status *status)
{
	cpus_read_lock();
	account_time();
	status->enabled_ns = run.enabled_ns;
	status->cpu_ns = run.cpu_ns;
	cpus_read_unlock();
	status->sampler = chosen->id;
	if (!op_settings_use_counters(settings)) {
		status->frequency = settings->frequency;
		status->counters[0].period = op_settings_period(settings);
	}
	if (chosen->status)
		chosen->status(status);
}

u64 op_sampler_busy_ns(void)
{
	s64 busy_ns;
	int cpu;

	cpus_read_lock();
	account_time();
	busy_ns = run.cpu_ns - run.idle_ns;
	for_each_cpu_and(cpu, &settings->cpus, cpu_online_mask)
		busy_ns -= run.running ? op_idle_ns(cpu) : 0;
	cpus_read_unlock();
	return max_t(s64, busy_ns, 0);
}

void op_sampler_pace_status(struct op_pace_status *status)
{
	memset(status, 0, sizeof(*status));
	if (tried_with_clock)
		tried_with_clock->clock_status(status);
	if (tried_with_clock != chosen)
		status->nmi_clock = OP_NMI_CLOCK_AUTO;
	status->started = run.started;
	op_rate_status(status);
}

static void deinit_samplers(unsigned int count)
{
	while (count--) {
		if (samplers[count]->deinit)
			samplers[count]->deinit();
	}
}

int op_samplers_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(samplers); i++) {
		err = samplers[i]->init ? samplers[i]->init() : 0;
		if (err)
			goto undo_samplers;
	}
	err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "oprofile:online", cpu_came, cpu_goes);
	if (err < 0)
		goto undo_samplers;
	hotplug_state = err;
	return 0;

undo_samplers:
	deinit_samplers(i);
	return err;
}

void op_samplers_deinit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	deinit_samplers(ARRAY_SIZE(samplers));
}
