// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads that stall their CPU, or only seem to. Their second time is the number of their rounds. */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/moduleparam.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "optest.h"

#define STALL_NS (40 * NSEC_PER_MSEC)
#define REST_US (60 * USEC_PER_MSEC)
#define NR_SECTIONS 400

/* A round works for lead_us, and offers its CPU every yield_us. Then it stalls for stall_us. */
static unsigned int lead_us, yield_us = 50, stall_us = STALL_NS / NSEC_PER_USEC;
module_param(lead_us, uint, 0600);
module_param(yield_us, uint, 0600);
module_param(stall_us, uint, 0600);

noinline __noclone void optest_stay(u64 ns)
{
	u64 end = ktime_get_ns() + ns;

	while (ktime_get_ns() < end) {
		optest_spin(1000);
		cpu_relax();
	}
}

static void rest(u64 *times)
{
	times[1] += NSEC_PER_USEC;
	usleep_range(REST_US, REST_US);
}

/* It offers the CPU all the time, so it is no stall. */
static noinline __noclone void optest_innocent(void)
{
	unsigned int us;

	for (us = 0; us < lead_us; us += yield_us) {
		optest_stay(yield_us * NSEC_PER_USEC);
		cond_resched();
	}
}

static void prepare(u64 *times)
{
	rest(times);
	optest_innocent();
}

static noinline __noclone void optest_guilty(void)
{
	optest_stay(stall_us * NSEC_PER_USEC);
	barrier();
}

void optest_stall_irqs(u64 *times)
{
	prepare(times);
	local_irq_disable();
	optest_guilty();
	local_irq_enable();
}

void optest_stall_preempt(u64 *times)
{
	prepare(times);
	preempt_disable();
	optest_guilty();
	preempt_enable();
	/* The stall ends here, and not with the write that runs the load. */
	yield();
}

void optest_stall_bh(u64 *times)
{
	prepare(times);
	local_bh_disable();
	optest_guilty();
	local_bh_enable();
	yield();
}

static void stall_in_softirq(struct timer_list *timer)
{
	optest_guilty();
	barrier();
}

/* The timer finds its CPU idle. */
void optest_stall_softirq(u64 *times)
{
	static DEFINE_TIMER(timer, stall_in_softirq);

	prepare(times);
	timer.expires = jiffies + 2;
	add_timer_on(&timer, raw_smp_processor_id());
	while (timer_pending(&timer))
		msleep(20);
}

static void stall_in_hardirq(struct irq_work *work)
{
	optest_guilty();
	barrier();
}

void optest_stall_hardirq(u64 *times)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(stall_in_hardirq);

	prepare(times);
	irq_work_queue(&work);
	irq_work_sync(&work);
}

/* Its first time is that of the holds. */
void optest_fight(u64 *times)
{
	static DEFINE_MUTEX(mutex);

	mutex_lock(&mutex);
	optest_stay(stall_us * NSEC_PER_USEC);
	mutex_unlock(&mutex);
	optest_stay(20 * NSEC_PER_USEC);
	times[0] += stall_us * NSEC_PER_USEC;
}

void optest_short_sections(u64 *times)
{
	int i;

	rest(times);
	for (i = 0; i < NR_SECTIONS; i++) {
		local_irq_disable();
		optest_stay(STALL_NS / NR_SECTIONS);
		local_irq_enable();
		cond_resched();
	}
}

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>

static DEFINE_PER_CPU(int, is_to_vanish);

static int vanish(unsigned int type, struct pt_regs *regs)
{
	u64 end = ktime_get_mono_fast_ns() + STALL_NS;

	if (!this_cpu_xchg(is_to_vanish, 0))
		return NMI_DONE;
	while (ktime_get_mono_fast_ns() < end)
		cpu_relax();
	return NMI_HANDLED;
}

/* No tick reaches a CPU that is in an NMI, just as none reaches one that has lost its host. */
void optest_lost_cpu(u64 *times)
{
	rest(times);
	register_nmi_handler(NMI_LOCAL, vanish, 0, "optest-vanish");
	local_irq_disable();
	optest_stay(3 * NSEC_PER_MSEC);
	this_cpu_write(is_to_vanish, 1);
	apic->send_IPI(smp_processor_id(), NMI_VECTOR);
	while (this_cpu_read(is_to_vanish))
		cpu_relax();
	optest_stay(3 * NSEC_PER_MSEC);
	local_irq_enable();
	unregister_nmi_handler(NMI_LOCAL, "optest-vanish");
}
#endif
