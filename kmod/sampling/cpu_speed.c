// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/kernel_stat.h>
#include <linux/ktime.h>
#include <trace/events/power.h>

#include "kmod/base/probes.h"
#include "kmod/sampling/cpu_speed.h"

#define WINDOW_OVERFLOWS 16
/* A window across a suspend, or one in which the counter was throttled, can be far off. */
#define MAX_CHANGE 8

/*
 * We time each CPU's idle states ourselves. The kernel's idle time cannot be read in an NMI, and
 * newer kernels only sample the short stretches of it at their tick.
 */
struct halts {
	u64 since; /* 0 outside an idle state */
	u64 total_ns;
};

static DEFINE_PER_CPU(struct halts, halts);

/* Context: the idle task, which stays on its CPU. */
static void on_idle_state(void *unused, unsigned int state, unsigned int cpu)
{
	struct halts *here = this_cpu_ptr(&halts);
	u64 now = ktime_get_mono_fast_ns();

	if (state != PWR_EVENT_EXIT) {
		WRITE_ONCE(here->since, now);
	} else if (here->since) {
		here->total_ns += now - here->since;
		/* An NMI on this CPU reads the total only once it sees that the state has ended. */
		barrier();
		WRITE_ONCE(here->since, 0);
	}
}

static struct op_probe probes[] = {
	{ "cpu_idle", on_idle_state, .is_optional = true },
	{},
};

/* A kernel without tracepoints leaves these two only what its tick has sampled. Context: NMI. */
static bool is_in_idle_state(void)
{
	return probes->tracepoint ? __this_cpu_read(halts.since) : is_idle_task(current);
}

static u64 time_halted(bool halts_in_guests)
{
	const u64 *times = kcpustat_this_cpu->cpustat;
	u64 idle_ns = probes->tracepoint ? __this_cpu_read(halts.total_ns) :
					   times[CPUTIME_IDLE] + times[CPUTIME_IOWAIT];

	return idle_ns + (halts_in_guests ? times[CPUTIME_GUEST] + times[CPUTIME_GUEST_NICE] : 0);
}

/* Context: NMI. */
static u64 cycle_ns_of_window(const struct op_cpu_speed *speed, u64 now, u64 halted_ns)
{
	s64 busy_ns = now - speed->window_start - (halted_ns - speed->halted_ns);
	u64 old = speed->cycle_ns, new;

	new = div64_u64((u64)clamp_t(s64, busy_ns, 0, S64_MAX >> OP_SPEED_SHIFT) << OP_SPEED_SHIFT,
			speed->cycles);
	new = clamp(new, old / MAX_CHANGE + 1, old * MAX_CHANGE);
	/* The cycles spent in idle states are only sampled, so a small change may be noise. */
	if (halted_ns != speed->halted_ns && abs((s64)(new - old)) < old / 3)
		return old - old / 4 + new / 4;
	return new;
}

void op_cpu_speed_count(struct op_cpu_speed *speed, u64 cycles, u64 now)
{
	u64 halted_ns;

	/* An idle state may poll or take interrupts. Those cycles are left out with its time. */
	if (is_in_idle_state())
		return;
	speed->cycles += cycles;
	if (speed->window_start && ++speed->overflows < WINDOW_OVERFLOWS)
		return;
	halted_ns = time_halted(speed->halts_in_guests);
	if (speed->window_start)
		speed->cycle_ns = cycle_ns_of_window(speed, now, halted_ns);
	speed->window_start = now;
	speed->halted_ns = halted_ns;
	speed->overflows = 0;
	speed->cycles = 0;
}

void op_cpu_speed_init(struct op_cpu_speed *speed, u32 khz, bool halts_in_guests)
{
	*speed = (struct op_cpu_speed){
		.cycle_ns = div_u64((u64)NSEC_PER_MSEC << OP_SPEED_SHIFT, khz),
		.halts_in_guests = halts_in_guests,
	};
}

int op_cpu_speeds_start(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(halts.since, cpu) = 0;
	return op_probes_attach(probes);
}

void op_cpu_speeds_stop(void)
{
	if (probes->tracepoint)
		op_probes_detach(probes);
}
