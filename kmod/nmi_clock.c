// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The clock of nmi-timer that cannot be masked: a platform timer whose pin delivers an NMI.
 *
 * The timer fires one shot at a time, and the NMI of each shot arms the next. So it falls silent by
 * itself as soon as our handler stops running, as after a crash. While shots follow each other,
 * only that handler touches the timer.
 */
#include <linux/cc_platform.h>
#include <linux/delay.h>
#include <linux/smp.h>
#include <linux/ktime.h>
#include <asm/apic.h>
#include <asm/hypervisor.h>
#include <asm/nmi.h>

#include "ioapic.h"
#include "nmi.h"
#include "nmi_clock.h"
#include "nmi_tick.h"
#include "pace.h"

#define HANDLER_NAME KBUILD_MODNAME "-clock"
#define HYPERVISOR_LEAF 0x40000000
#define PROVING_SHOT (100 * NSEC_PER_USEC)
/* Long enough for a virtual machine on a busy host. */
#define SHOT_TIMEOUT (HZ / 2)

static struct {
	/* These change only while the clock is halted. */
	const struct op_platform_timer *timer; /* NULL if none is borrowed */
	unsigned int pin;
	int cpu;
	u32 period;

	bool running; /* each shot is to arm the next */
	bool expected; /* an NMI of the clock may come */
	unsigned long shots;
	unsigned long shots_checked;

	/* While the clock runs, only the handler uses these. */
	u64 expiry; /* of this shot; 0 until the timer has been armed */
	u64 next_tick;
	bool shot_is_tick; /* a long period takes several shots */
	u32 average_cost;
} clock = { .cpu = -1 };

/* Context: NMI. */
static void arm_next_shot(struct pt_regs *regs, u64 start)
{
	u32 cost = clock.average_cost, shot = PROVING_SHOT;
	bool is_first = !clock.expiry;
	u64 now = start;

	if (clock.shot_is_tick) {
		u32 cost_elsewhere = op_nmi_tick(regs, OP_FROM_INTERRUPT, start);

		cost = max(cost, cost_elsewhere);
		now = ktime_get_mono_fast_ns();
	}
	if (clock.shot_is_tick || is_first)
		clock.next_tick = op_pace_next(clock.next_tick, now, clock.period, cost);
	if (!is_first)
		shot = clamp_t(s64, clock.next_tick - now, OP_MIN_GAP + 2 * cost, OP_LONGEST_SHOT);
	clock.expiry = now + shot;
	clock.shot_is_tick = !is_first && clock.expiry >= clock.next_tick;
	clock.timer->arm(shot);
	/* Arming leaves the guest, and can cost more than the sample. */
	clock.average_cost = op_pace_average(clock.average_cost, ktime_get_mono_fast_ns() - start);
}

/* Context: NMI. */
static int claim_shot(unsigned int type, struct pt_regs *regs)
{
	u64 now;

	/* Pairs with the release in expect_any_nmi(), so that we see the fields set before it. */
	if (!smp_load_acquire(&clock.expected) || smp_processor_id() != clock.cpu)
		return NMI_DONE;
	now = ktime_get_mono_fast_ns();
	/* Asking the timer is slow, and the other CPUs run on meanwhile. So ask only in doubt. */
	if (now < clock.expiry && !clock.timer->has_expired())
		return NMI_DONE;
	op_nmi_note_claim(now);
	/* After an oops, a crash kernel may be next. If this kernel lives on, we start anew. */
	if (READ_ONCE(clock.running) && !oops_in_progress) {
		arm_next_shot(regs, now);
		WRITE_ONCE(clock.shots, clock.shots + 1);
	} else {
		WRITE_ONCE(clock.expected, false);
	}
	return NMI_HANDLED;
}

static void expect_any_nmi(void)
{
	clock.expiry = 0;
	clock.shot_is_tick = false;
	/* Publishes the clock's other fields. Pairs with the acquire in claim_shot(). */
	smp_store_release(&clock.expected, true);
}

/* Context: hardirq. */
static void do_nothing(void *unused)
{
}

/* A CPU takes an interrupt only when its NMI has ended. */
static void await_handler(int cpu)
{
	if (cpu >= 0)
		smp_call_function_single(cpu, do_nothing, NULL, true);
}

/* Linux does not recognise QEMU's emulator, nor KVM if it was built without guest support. */
static bool is_qemu_or_kvm(void)
{
	u32 max_leaf, signature[3];

	cpuid(HYPERVISOR_LEAF, &max_leaf, &signature[0], &signature[1], &signature[2]);
	return hypervisor_is_type(X86_HYPER_KVM) ||
		!memcmp(signature, "KVMKVMKVM\0\0", sizeof(signature)) ||
		!memcmp(signature, "TCGTCGTCGTCG", sizeof(signature));
}

const char *op_nmi_clock_refusal(bool insisted)
{
	const char *why_not;

	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "this is no virtual machine";
	if (cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT))
		return "this is a confidential guest";
	if (!insisted && !is_qemu_or_kvm())
		return "this hypervisor's timers are untried; ask for the clock hpet or pit by name";
	why_not = op_ioapic_find();
	/* That driver sends IPIs through per-CPU memory, which an NMI must not overwrite. */
	if (!why_not && x2apic_mode && apic->dest_mode_logical)
		return "the x2APIC is in cluster mode; boot with x2apic_phys";
	return why_not;
}

const char *op_nmi_clock_borrow(const struct op_platform_timer *timer, unsigned int cpu)
{
	const char *why_not = timer->take(&clock.pin);

	if (why_not)
		return why_not;
	clock.timer = timer;
	clock.cpu = cpu;
	/* The timer may still have an edge on its way from before we took it. */
	expect_any_nmi();
	why_not = op_ioapic_borrow(clock.pin, cpu);
	if (why_not) {
		WRITE_ONCE(clock.expected, false);
		timer->give_back();
		clock.timer = NULL;
	}
	return why_not;
}

void op_nmi_clock_give_back(void)
{
	if (!clock.timer)
		return;
	/* The handler claims NMIs until the pin is back, and must be done before the timer goes. */
	op_ioapic_give_back();
	WRITE_ONCE(clock.expected, false);
	await_handler(clock.cpu);
	clock.timer->give_back();
	clock.timer = NULL;
}

const char *op_nmi_clock_start(u32 period)
{
	unsigned long deadline;

	WRITE_ONCE(clock.expected, false);
	await_handler(clock.cpu);
	clock.period = period;
	clock.next_tick = 0;
	clock.average_cost = 0;
	clock.shots = 0;
	clock.shots_checked = 0;
	WRITE_ONCE(clock.running, true);
	expect_any_nmi();
	/* An IPI stands in for the first shot, so that only the handler ever arms the timer. */
	apic->send_IPI(clock.cpu, NMI_VECTOR);
	deadline = jiffies + SHOT_TIMEOUT;
	while (READ_ONCE(clock.shots) < 2 && time_before(jiffies, deadline))
		usleep_range(100, 200);
	if (READ_ONCE(clock.shots) >= 2)
		return NULL;
	op_nmi_clock_halt();
	return "its NMI does not arrive";
}

/* An emulated PIT cannot be stopped in mid-count, so we wait for the last shot of any timer. */
void op_nmi_clock_halt(void)
{
	unsigned long deadline = jiffies + SHOT_TIMEOUT;

	if (!clock.running)
		return;
	WRITE_ONCE(clock.running, false);
	while (READ_ONCE(clock.expected) && time_before(jiffies, deadline))
		usleep_range(100, 200);
	/* If the shot never came, the timer is left alone from now on, should it come after all. */
	await_handler(clock.cpu);
	clock.expiry = 0;
}

bool op_nmi_clock_is_healthy(void)
{
	unsigned long before = clock.shots_checked;

	clock.shots_checked = READ_ONCE(clock.shots);
	return clock.running && clock.shots_checked != before &&
		(clock.pin < OP_FIRST_PCI_PIN || op_ioapic_pci_pin_is_unused(clock.pin));
}

int op_nmi_clock_cpu(void)
{
	return READ_ONCE(clock.running) ? READ_ONCE(clock.cpu) : -1;
}

void op_nmi_clock_sync(void)
{
	/* A halt may be under way, with the last tick still running. */
	if (READ_ONCE(clock.expected))
		await_handler(READ_ONCE(clock.cpu));
}

int op_nmi_clock_register(void)
{
	return register_nmi_handler(NMI_LOCAL, claim_shot, NMI_FLAG_FIRST, HANDLER_NAME);
}

void op_nmi_clock_unregister(void)
{
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
}
