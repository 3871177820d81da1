// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The clock of nmi-timer where no other can be had.
 *
 * One CPU, the pacer, runs a timer, samples itself and sends an NMI to the others. That timer is
 * delayed while the pacer has interrupts off, which would bias the times of all samples. So a pacer
 * that finds itself busy hands the job over to an idle CPU. If each CPU paced its neighbour, none
 * would have to be idle, but the shares would be far off under lock contention.
 */
#include <linux/smp.h>
#include <asm/irq_regs.h>

#include "kmod/base/compat.h"
#include "kmod/nmi/nmi_pacer.h"
#include "kmod/nmi/nmi_tick.h"
#include "kmod/nmi/tick_clock.h"
#include "kmod/sampling/pace.h"

struct pacing_cpu {
	struct hrtimer timer; /* runs only on the pacer */
	call_single_data_t take_over;
};

static DEFINE_PER_CPU_ALIGNED(struct pacing_cpu, pacing_cpus);
static const struct cpumask *sampled_cpus;
static u32 period;
static int fixed_pacer;

/* Guards the three below, and is held during a tick. Never taken in an NMI. */
static DEFINE_RAW_SPINLOCK(pacer_lock);
static bool started;
static int pacer = -1;
static u64 next_tick;

/* Context: hardirq. */
static void take_over(void *unused)
{
	u64 now = ktime_get_ns();
	unsigned long flags;

	raw_spin_lock_irqsave(&pacer_lock, flags);
	if (pacer == smp_processor_id()) {
		/* An overdue tick would fire at once, and sample this interrupt's exit. */
		if (next_tick < now + period / 4)
			next_tick = op_pace_next(now, now, period, 0);
		hrtimer_start(this_cpu_ptr(&pacing_cpus.timer), next_tick,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	}
	raw_spin_unlock_irqrestore(&pacer_lock, flags);
}

/*
 * Makes @cpu start its timer. Call this after making it the pacer and dropping pacer_lock. If an
 * earlier call is still under way, that one does the job. Context: process or hardirq.
 */
static void wake_pacer(int cpu)
{
	smp_call_function_single_async(cpu, &per_cpu_ptr(&pacing_cpus, cpu)->take_over);
}

/* Context: hardirq. Returns the CPU that should pace from now on. */
static int pace_once(int this_cpu)
{
	u32 longest_streak = 0, highest_cost;
	int cpu, idlest = this_cpu;

	lockdep_assert_held(&pacer_lock);
	highest_cost = op_nmi_tick(get_irq_regs(), OP_FROM_PACER, ktime_get_ns());
	next_tick = op_pace_next(next_tick, ktime_get_ns(), period, highest_cost);
	if (this_cpu == fixed_pacer || op_nmi_idle_streak(this_cpu))
		return this_cpu;
	for_each_cpu(cpu, &op_nmi_targets) {
		u32 streak = op_nmi_idle_streak(cpu);

		if (streak > longest_streak) {
			longest_streak = streak;
			idlest = cpu;
		}
	}
	return idlest;
}

/* Context: hardirq. */
static enum hrtimer_restart tick(struct hrtimer *timer)
{
	int this_cpu = smp_processor_id(), next = -1;

	raw_spin_lock(&pacer_lock);
	if (pacer == this_cpu) {
		next = pace_once(this_cpu);
		pacer = next;
		hrtimer_set_expires(timer, next_tick);
	}
	raw_spin_unlock(&pacer_lock);
	if (next == this_cpu)
		return HRTIMER_RESTART;
	if (next >= 0)
		wake_pacer(next);
	return HRTIMER_NORESTART;
}

/* Returns the target that should pace, or -1. */
static int best_pacer(void)
{
	lockdep_assert_held(&pacer_lock);
	if (!started || cpumask_empty(&op_nmi_targets))
		return -1;
	if (fixed_pacer >= 0 && cpumask_test_cpu(fixed_pacer, &op_nmi_targets))
		return fixed_pacer;
	if (pacer >= 0 && cpumask_test_cpu(pacer, &op_nmi_targets))
		return pacer;
	return cpumask_first(&op_nmi_targets);
}

/* Takes over pacer_lock, which the caller holds with interrupts off, and releases it. */
static void appoint_and_unlock(void) __releases(&pacer_lock)
{
	int old = pacer, new = best_pacer();

	pacer = new;
	raw_spin_unlock_irq(&pacer_lock);
	if (new >= 0 && new != old)
		wake_pacer(new);
}

void op_pacer_start(void)
{
	raw_spin_lock_irq(&pacer_lock);
	started = true;
	appoint_and_unlock();
}

void op_pacer_stop(void)
{
	raw_spin_lock_irq(&pacer_lock);
	started = false;
	appoint_and_unlock();
}

void op_pacer_cpu_start(unsigned int cpu)
{
	raw_spin_lock_irq(&pacer_lock);
	appoint_and_unlock();
}

void op_pacer_cpu_stop(unsigned int cpu)
{
	raw_spin_lock_irq(&pacer_lock);
	appoint_and_unlock();
	hrtimer_cancel(&per_cpu_ptr(&pacing_cpus, cpu)->timer);
}

/* No call of take_over() may outlive the module. Queued ones run before this empty call. */
void op_pacer_sync(void)
{
	on_each_cpu_mask(sampled_cpus, op_do_nothing, NULL, true);
}

void op_pacer_init(const struct op_settings *settings)
{
	int cpu;

	sampled_cpus = &settings->cpus;
	period = op_settings_period(settings);
	fixed_pacer = settings->pacer_cpu;
	for_each_possible_cpu(cpu) {
		struct pacing_cpu *pacing = per_cpu_ptr(&pacing_cpus, cpu);

		hrtimer_setup(&pacing->timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
		INIT_CSD(&pacing->take_over, take_over, NULL);
	}
}
