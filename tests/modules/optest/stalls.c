// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads that stall their CPU, or only seem to. Their second time is the number of their rounds. */
#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#include "optest.h"

#define STALL_NS (40 * NSEC_PER_MSEC)
#define REST_US (60 * USEC_PER_MSEC)
#define NR_SECTIONS 400

static noinline __noclone void optest_stay(u64 ns)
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

void optest_stall_irqs(u64 *times)
{
	rest(times);
	local_irq_disable();
	optest_stay(STALL_NS);
	local_irq_enable();
}

void optest_stall_preempt(u64 *times)
{
	rest(times);
	preempt_disable();
	optest_stay(STALL_NS);
	preempt_enable();
	/* The stall ends here, and not with the write that runs the load. */
	yield();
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
