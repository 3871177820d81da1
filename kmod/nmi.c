// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Send NMIs, and claim those that are ours.
 *
 * An NMI does not say who sent it, so the per-CPU flag "expected" says that one of ours is on its
 * way. An NMI from someone else can use that flag up. Ours then arrives with nobody to claim it,
 * which panics a machine with unknown_nmi_panic=1. So after each claim we absorb one unknown NMI,
 * if it comes soon enough.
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
	bool handling; /* while set, no NMI is sent: back-to-back NMIs would stop the CPU */
	bool sending; /* from before @expected is set until the APIC has the NMI */
	u64 sent; /* when @sending last ended */
	bool may_absorb;
	u64 claimed;
	unsigned long absorbed;
};

static DEFINE_PER_CPU_ALIGNED(struct cpu_nmi, cpu_nmis);
static op_nmi_handler *on_nmi __read_mostly;

/*
 * An xAPIC takes the destination of an IPI in one register and the command in another. An NMI can
 * come between the two writes of someone else, whose destination must then survive ours.
 */
static void send_ipis(const struct cpumask *cpus)
{
	bool shares_register = in_nmi() && !x2apic_mode;
	u32 destination = shares_register ? apic->read(APIC_ICR2) : 0;

	apic->send_IPI_mask(cpus, NMI_VECTOR);
	if (shares_register)
		apic->write(APIC_ICR2, destination);
}

/**
 * op_nmi_send() - send an NMI to some CPUs, with one call to the APIC
 * @cpus: this CPU is left out, and so is any that has not finished with the last NMI
 *
 * Context: NMI, hardirq or interrupts off. There is one sender at a time.
 */
void op_nmi_send(const struct cpumask *cpus)
{
	static struct cpumask receivers; /* too big for the stack */
	int cpu, sender = smp_processor_id();
	u64 now;

	cpumask_clear(&receivers);
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		struct cpu_nmi *nmi = per_cpu_ptr(&cpu_nmis, cpu);

		/*
		 * The acquire orders the read of @expected before that of @handling, and pairs with
		 * the xchg() in claim(). Without it, we could see both clear while the CPU is still
		 * handling the last NMI.
		 */
		if (cpu == sender || smp_load_acquire(&nmi->expected) || READ_ONCE(nmi->handling))
			continue;
		WRITE_ONCE(nmi->sending, true);
		/*
		 * Orders @sending before @expected, and pairs with the xchg() in claim(). Without
		 * it, a CPU could use the flag up, miss @sending, and not absorb our NMI.
		 */
		smp_store_release(&nmi->expected, true);
		__cpumask_set_cpu(cpu, &receivers);
	}
	if (cpumask_empty(&receivers))
		return;
	/*
	 * Orders the flags before the NMIs, and pairs with the xchg() in claim(). Without it, an
	 * NMI could arrive before its flag, and nobody would claim it.
	 */
	smp_mb();
	send_ipis(&receivers);
	now = ktime_get_mono_fast_ns();
	for_each_cpu(cpu, &receivers) {
		struct cpu_nmi *nmi = per_cpu_ptr(&cpu_nmis, cpu);

		WRITE_ONCE(nmi->sent, now);
		/*
		 * Orders @sent before the end of @sending. Pairs with the acquire in
		 * could_be_ours(), which could otherwise judge our NMI by an old time.
		 */
		smp_store_release(&nmi->sending, false);
	}
}

bool op_nmi_wait(unsigned int cpu)
{
	struct cpu_nmi *nmi = per_cpu_ptr(&cpu_nmis, cpu);
	unsigned long deadline = jiffies + DELIVERY_TIMEOUT;

	/* Reads @expected before @handling, as op_nmi_send() does and for the same reason. */
	while ((smp_load_acquire(&nmi->expected) || READ_ONCE(nmi->handling)) &&
	       time_before(jiffies, deadline))
		usleep_range(20, 200);
	return !xchg(&nmi->expected, false);
}

void op_nmi_note_claim(u64 now)
{
	struct cpu_nmi *nmi = this_cpu_ptr(&cpu_nmis);

	nmi->may_absorb = true;
	WRITE_ONCE(nmi->claimed, now);
}

/* Context: NMI. */
static int claim(unsigned int type, struct pt_regs *regs)
{
	struct cpu_nmi *nmi = this_cpu_ptr(&cpu_nmis);
	bool is_ours;
	u64 now;

	if (!READ_ONCE(nmi->expected))
		return NMI_DONE;
	WRITE_ONCE(nmi->handling, true);
	/*
	 * The xchg() is a full barrier, which orders @handling before the clearing of @expected. It
	 * pairs with the barriers in op_nmi_send(), whose comments say what each prevents.
	 */
	is_ours = xchg(&nmi->expected, false);
	if (is_ours) {
		now = ktime_get_mono_fast_ns();
		op_nmi_note_claim(now);
		on_nmi(regs, now);
	}
	WRITE_ONCE(nmi->handling, false);
	return is_ours ? NMI_HANDLED : NMI_DONE;
}

/* Context: NMI. */
static bool could_be_ours(struct cpu_nmi *nmi)
{
	/* Pairs with the last release in op_nmi_send(): once @sending is clear, @sent is new. */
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

int op_nmi_register(op_nmi_handler *handler)
{
	int err;

	on_nmi = handler;
	err = register_nmi_handler(NMI_LOCAL, claim, 0, KBUILD_MODNAME);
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
