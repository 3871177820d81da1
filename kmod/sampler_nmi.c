// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The nmi-timer sampler, for machines without counters.
 *
 * One CPU, the pacer, runs a timer, samples itself and sends an NMI to the others. That timer
 * waits while the pacer has interrupts off, which would bend the times of all samples. So a
 * pacer that finds itself busy hands over to an idle CPU.
 */
#include <linux/cpu.h>
#include <linux/smp.h>
#include <asm/irq_regs.h>

#include "compat.h"
#include "nmi.h"
#include "pace.h"
#include "sample.h"
#include "sampler.h"
#include "session.h"

struct paced_cpu {
	struct hrtimer timer; /* runs only on the pacer */
	call_single_data_t take_over;
	bool sampled;
	/* Written by this CPU's samples, read by the pacer. */
	u32 average_cost;
	u32 idle_streak;
};

static DEFINE_PER_CPU_ALIGNED(struct paced_cpu, paced_cpus);
static const struct cpumask *sampled_cpus;
static u32 period;
static int fixed_pacer;
static u64 absorbed_before;

/* Guards the three below. Never taken in an NMI; contended only when CPUs come or go. */
static DEFINE_RAW_SPINLOCK(pacer_lock);
static struct cpumask targets;
static int pacer = -1;
static u64 next_tick;

/* Context: NMI. */
static void sample_here(struct pt_regs *regs, enum op_origin origin, u64 now)
{
	struct paced_cpu *self = this_cpu_ptr(&paced_cpus);
	bool idle = op_sample(regs, 0, origin, now) == OP_CONTEXT_IDLE;

	WRITE_ONCE(self->idle_streak, idle ? min_t(u32, self->idle_streak + 1, U16_MAX) : 0);
	WRITE_ONCE(self->average_cost,
		   op_pace_average(self->average_cost, ktime_get_mono_fast_ns() - now));
}

/* Context: NMI. */
void op_nmi_sampler_interrupt(struct pt_regs *regs, u64 now)
{
	if (READ_ONCE(this_cpu_ptr(&paced_cpus)->sampled))
		sample_here(regs, OP_FROM_INTERRUPT, now);
}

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
		hrtimer_start(this_cpu_ptr(&paced_cpus.timer), next_tick,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	}
	raw_spin_unlock_irqrestore(&pacer_lock, flags);
}

/*
 * Call after making @cpu the pacer, without the lock. If an earlier call is still under way,
 * that one does the job. Context: hardirq.
 */
static void wake_pacer(int cpu)
{
	smp_call_function_single_async(cpu, &per_cpu_ptr(&paced_cpus, cpu)->take_over);
}

/* Context: hardirq. Returns the CPU that should pace from now on. */
static int pace_once(int this_cpu)
{
	u32 longest_streak = 0, highest_cost = 0;
	int cpu, idlest = this_cpu;

	lockdep_assert_held(&pacer_lock);
	for_each_cpu(cpu, &targets) {
		struct paced_cpu *target = per_cpu_ptr(&paced_cpus, cpu);
		u32 streak = READ_ONCE(target->idle_streak);

		highest_cost = max(highest_cost, READ_ONCE(target->average_cost));
		if (cpu == this_cpu)
			continue;
		op_nmi_send(cpu);
		if (streak > longest_streak) {
			longest_streak = streak;
			idlest = cpu;
		}
	}
	sample_here(get_irq_regs(), OP_FROM_PACER, ktime_get_ns());
	next_tick = op_pace_next(next_tick, ktime_get_ns(), period, highest_cost);
	if (this_cpu == fixed_pacer || this_cpu_read(paced_cpus.idle_streak))
		return this_cpu;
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

static void nmi_cpu_start(unsigned int cpu)
{
	struct paced_cpu *self = per_cpu_ptr(&paced_cpus, cpu);
	bool paces;

	self->average_cost = 0;
	self->idle_streak = 0;
	WRITE_ONCE(self->sampled, true);

	raw_spin_lock_irq(&pacer_lock);
	cpumask_set_cpu(cpu, &targets);
	paces = pacer < 0 || (int)cpu == fixed_pacer;
	if (paces) {
		pacer = cpu;
		next_tick = ktime_get_ns() + period;
	}
	raw_spin_unlock_irq(&pacer_lock);
	if (paces)
		wake_pacer(cpu);
}

/* Context: hardirq. */
static void do_nothing(void *unused)
{
}

static void nmi_cpu_stop(unsigned int cpu)
{
	struct paced_cpu *self = per_cpu_ptr(&paced_cpus, cpu);
	int next = -1;

	raw_spin_lock_irq(&pacer_lock);
	cpumask_clear_cpu(cpu, &targets);
	if (pacer == (int)cpu) {
		next = cpumask_empty(&targets) ? -1 : (int)cpumask_first(&targets);
		pacer = next;
	}
	raw_spin_unlock_irq(&pacer_lock);
	if (next >= 0)
		wake_pacer(next);

	hrtimer_cancel(&self->timer);
	/* An NMI to a CPU that is offline gets dropped, and would stay expected for ever. */
	op_nmi_wait(cpu);
	WRITE_ONCE(self->sampled, false);
}

/* No call of take_over() may outlive the module. Those still queued run with this one. */
static void nmi_stop(void)
{
	on_each_cpu_mask(sampled_cpus, do_nothing, NULL, true);
}

static int prove_delivery(const struct cpumask *cpus)
{
	int cpu, sender, nr_cpus = 0, err = 0;

	local_irq_disable();
	sender = smp_processor_id();
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		nr_cpus++;
		if (cpu != sender)
			op_nmi_send(cpu);
	}
	local_irq_enable();
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		if (!op_nmi_wait(cpu))
			err = op_session_fail(-ETIMEDOUT, "CPU %d does not answer an NMI", cpu);
	}
	if (nr_cpus < 2)
		return op_session_fail(-ENODEV, "nmi-timer needs two sampled CPUs; one must pace");
	return err;
}

static int nmi_prove(const struct op_settings *settings)
{
	int cpu, err;

	sampled_cpus = &settings->cpus;
	period = NSEC_PER_SEC / settings->frequency;
	fixed_pacer = settings->pacer_cpu;
	absorbed_before = op_nmi_absorbed();
	for_each_possible_cpu(cpu) {
		struct paced_cpu *paced = per_cpu_ptr(&paced_cpus, cpu);

		hrtimer_setup(&paced->timer, tick, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
		INIT_CSD(&paced->take_over, take_over, NULL);
	}
	cpus_read_lock();
	err = prove_delivery(&settings->cpus);
	cpus_read_unlock();
	return err;
}

static void nmi_status(struct op_status *status)
{
	status->absorbed_nmis = op_nmi_absorbed() - absorbed_before;
}

const struct op_sampler op_nmi_sampler = {
	.id = OP_SAMPLER_NMI_TIMER,
	.prove = nmi_prove,
	.stop = nmi_stop,
	.cpu_start = nmi_cpu_start,
	.cpu_stop = nmi_cpu_stop,
	.status = nmi_status,
};
