// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The clock of nmi-timer on a machine with counters.
 *
 * A cycle counter raises an NMI, but stands still while its CPU is idle. An ordinary timer fires in
 * an idle CPU, but waits while interrupts are off. So both run on one CPU, at the same rate. The
 * counter ticks when it finds that CPU busy, and the timer when it finds it idle.
 */
#include <asm/irq_regs.h>

#include "kmod/base/compat.h"
#include "kmod/base/idle_time.h"
#include "kmod/nmi/nmi_tick.h"
#include "kmod/nmi/tick_clock.h"
#include "kmod/sampling/counter.h"
#include "kmod/sampling/cpu_speed.h"
#include "kmod/sampling/pace.h"
#include "kmod/sampling/pmu_probe.h"

/* This keeps the ticks below the share of a CPU that counter.c allows. */
#define MIN_PERIOD_IN_COSTS 5
/* The kernel's idle time may lag behind by some scheduler ticks. */
#define CREDIT_TICKS 8

/* While the clock runs, only the interrupts of its CPU write this. */
static struct {
	struct op_counter counter;
	struct op_cpu_speed speed;
	struct hrtimer timer;
	u32 khz;
	unsigned int cpu;
	u32 period;
	bool running;
	bool ticking; /* the counter can interrupt the timer's tick */
	u32 cost;
	u64 idle_ns;
	s64 idle_credit; /* idle time that no tick stands for yet */
} clock;

/* Context of these two: NMI or hardirq. */
static u32 mean_gap(void)
{
	return max_t(u32, clock.period, MIN_PERIOD_IN_COSTS * (OP_MIN_GAP + READ_ONCE(clock.cost)));
}

static void tick(struct pt_regs *regs, u64 now)
{
	if (READ_ONCE(clock.ticking))
		return;
	/* The two barriers keep the whole tick between the stores, as an NMI here sees them. */
	WRITE_ONCE(clock.ticking, true);
	barrier();
	WRITE_ONCE(clock.cost, op_nmi_tick(regs, OP_FROM_INTERRUPT, now));
	barrier();
	WRITE_ONCE(clock.ticking, false);
}

/* Context: NMI. */
static void on_overflow(struct op_counter *counter, struct pt_regs *regs, u64 now)
{
	if (!READ_ONCE(clock.running))
		return;
	if (op_interrupted_context(regs) != OP_CONTEXT_IDLE)
		tick(regs, now);
	op_cpu_speed_count(&clock.speed, counter->ended_period, now);
	counter->mean_period =
		max_t(u64, op_ns_to_cycles(&clock.speed, mean_gap()), OP_MIN_HARDWARE_PERIOD);
}

static s64 max_credit(void)
{
	return (s64)CREDIT_TICKS * max_t(u32, mean_gap(), TICK_NSEC);
}

/*
 * If another interrupt holds the timer up, it may find the CPU idle again afterwards. The counter
 * has ticked for that time, so the timer gets no more ticks than the idle time pays for.
 *
 * Context: hardirq.
 */
static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	u64 now = ktime_get_ns(), idle_ns = op_idle_ns(clock.cpu);
	struct pt_regs *regs = get_irq_regs();

	clock.idle_credit = min_t(s64, clock.idle_credit + idle_ns - clock.idle_ns, max_credit());
	clock.idle_ns = idle_ns;
	if (clock.idle_credit > 0 && op_interrupted_context(regs) == OP_CONTEXT_IDLE) {
		clock.idle_credit -= mean_gap();
		tick(regs, now);
	}
	hrtimer_set_expires(
		timer, op_pace_next(hrtimer_get_expires(timer), ktime_get_ns(), mean_gap(), 0));
	return HRTIMER_RESTART;
}

/* Context: hardirq. */
static void start_here(void *unused)
{
	clock.cost = 0;
	clock.idle_ns = op_idle_ns(clock.cpu);
	clock.idle_credit = max_credit() / 2;
	op_cpu_speed_init(&clock.speed, clock.khz, false);
	/* An NMI on this CPU is to see the fields above once it sees that the clock runs. */
	barrier();
	WRITE_ONCE(clock.running, true);
	hrtimer_setup(&clock.timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	hrtimer_start(&clock.timer, ktime_get_ns() + clock.period, HRTIMER_MODE_ABS_PINNED_HARD);
}

static const char *counter_start(void)
{
	smp_call_function_single(clock.cpu, start_here, NULL, true);
	return NULL;
}

static void counter_halt(void)
{
	WRITE_ONCE(clock.running, false);
	hrtimer_cancel(&clock.timer);
	op_await_interrupts(clock.cpu);
}

static bool counter_is_healthy(void)
{
	return READ_ONCE(clock.counter.event->state) == PERF_EVENT_STATE_ACTIVE;
}

static void counter_give_back(void)
{
	op_counter_release(&clock.counter);
	op_cpu_speeds_stop();
}

static const char *counter_borrow(unsigned int cpu, u32 period)
{
	/* It goes on counting while the CPU runs a guest. */
	const struct perf_event_attr cycles = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = max_t(u64, div_u64((u64)period * clock.khz, NSEC_PER_MSEC),
				       OP_MIN_HARDWARE_PERIOD)
	};
	const char *why_not = NULL;
	int err;

	clock.cpu = cpu;
	clock.period = period;
	err = op_counter_create(&clock.counter, &cycles, cpu, on_overflow);
	if (err == -EOPNOTSUPP)
		return "guests have been given the counters, by KVM's mediated PMU";
	if (err)
		return "its CPU has no cycle counter";
	if (op_counter_enable(&clock.counter))
		why_not = "there is no free hardware counter";
	else if (op_cpu_speeds_start())
		why_not = "there is no memory to probe the idle loop";
	if (why_not)
		counter_give_back();
	return why_not;
}

static const char *counter_refusal(const struct cpumask *cpus, bool insisted)
{
	struct op_pmu_proof proof = op_pmu_prove(cpus);

	clock.khz = proof.khz;
	return proof.why_not;
}

const struct op_tick_clock op_counter_clock = {
	.id = OP_NMI_CLOCK_COUNTER,
	.refusal = counter_refusal,
	.borrow = counter_borrow,
	.give_back = counter_give_back,
	.start = counter_start,
	.halt = counter_halt,
	.is_healthy = counter_is_healthy,
};
