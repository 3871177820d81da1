// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Send NMIs, and claim those that are ours.
 *
 * An NMI has no sender, so a per-CPU flag says that one of ours is on its way. Someone else's
 * can use the flag up, and ours then arrives with nobody to claim it, which panics a machine
 * with unknown_nmi_panic=1. So each claim lets us absorb one unknown NMI for a short while.
 */
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/timekeeping.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "nmi.h"

/* Long enough for a virtual CPU that lost its host CPU between the two NMIs. */
#define ABSORB_WINDOW_NS (100 * NSEC_PER_MSEC)
#define DELIVERY_TIMEOUT HZ

struct cpu_nmi {
	int expected;
	bool sending; /* from before the flag is set until the APIC has the NMI */
	u64 sent; /* when @sending last ended */
	bool may_absorb;
	u64 claimed;
	unsigned long absorbed;
};

static DEFINE_PER_CPU_ALIGNED(struct cpu_nmi, cpu_nmis);

/* Context: hardirq or interrupts off; one sender. Does nothing while the last one is under way. */
void op_nmi_send(unsigned int cpu)
{
	struct cpu_nmi *nmi = per_cpu_ptr(&cpu_nmis, cpu);

	if (READ_ONCE(nmi->expected))
		return;
	WRITE_ONCE(nmi->sending, true);
	/* Pairs with the xchg() in claim(): the flag is seen before the NMI is. */
	smp_store_mb(nmi->expected, true);
	apic->send_IPI(cpu, NMI_VECTOR);
	WRITE_ONCE(nmi->sent, ktime_get_mono_fast_ns());
	/* Pairs with the acquire in could_be_ours(). */
	smp_store_release(&nmi->sending, false);
}

/* Returns whether the last NMI to @cpu arrived; if not, it is given up. Context: process. */
bool op_nmi_wait(unsigned int cpu)
{
	struct cpu_nmi *nmi = per_cpu_ptr(&cpu_nmis, cpu);
	unsigned long deadline = jiffies + DELIVERY_TIMEOUT;

	while (READ_ONCE(nmi->expected) && time_before(jiffies, deadline))
		usleep_range(20, 200);
	return !xchg(&nmi->expected, false);
}

/* Context: NMI. */
static int claim(unsigned int type, struct pt_regs *regs)
{
	struct cpu_nmi *nmi = this_cpu_ptr(&cpu_nmis);
	u64 now;

	if (!READ_ONCE(nmi->expected) || !xchg(&nmi->expected, false))
		return NMI_DONE;
	now = ktime_get_mono_fast_ns();
	nmi->may_absorb = true;
	WRITE_ONCE(nmi->claimed, now);
	op_nmi_sampler_interrupt(regs, now);
	return NMI_HANDLED;
}

/* Context: NMI. */
static bool could_be_ours(struct cpu_nmi *nmi)
{
	/* Pairs with the release in op_nmi_send(). */
	if (smp_load_acquire(&nmi->sending))
		return true;
	return ktime_get_mono_fast_ns() <
		max(nmi->claimed, READ_ONCE(nmi->sent)) + ABSORB_WINDOW_NS;
}

/* Context: NMI. */
static int absorb(unsigned int type, struct pt_regs *regs)
{
	struct cpu_nmi *nmi = this_cpu_ptr(&cpu_nmis);

	if (!nmi->may_absorb || !could_be_ours(nmi))
		return NMI_DONE;
	nmi->may_absorb = false;
	WRITE_ONCE(nmi->absorbed, nmi->absorbed + 1);
	return NMI_HANDLED;
}

u64 op_nmi_absorbed(void)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu_ptr(&cpu_nmis, cpu)->absorbed);
	return total;
}

int op_nmi_register(void)
{
	int err = register_nmi_handler(NMI_LOCAL, claim, 0, KBUILD_MODNAME);

	if (err)
		return err;
	err = register_nmi_handler(NMI_UNKNOWN, absorb, 0, KBUILD_MODNAME);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

void op_nmi_unregister(void)
{
	u64 last_claim = 0, age;
	int cpu;

	for_each_possible_cpu(cpu)
		last_claim = max(last_claim, READ_ONCE(per_cpu_ptr(&cpu_nmis, cpu)->claimed));
	age = ktime_get_mono_fast_ns() - last_claim;
	if (last_claim && age < ABSORB_WINDOW_NS)
		msleep(div_u64(ABSORB_WINDOW_NS - age, NSEC_PER_MSEC));
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	unregister_nmi_handler(NMI_UNKNOWN, KBUILD_MODNAME);
}
