// SPDX-License-Identifier: GPL-2.0-or-later
/* Find out whether the PMU interrupts. Some virtual machines show one that never does. */
#include <linux/moduleparam.h>
#include <linux/perf_event.h>
#include <linux/smp.h>

#include "last_error.h"
#include "pmu_probe.h"

#define PROBE_PERIOD 1000000
#define PROBE_OVERFLOWS 4
#define PROBE_TIMEOUT (HZ / 2)

static bool ignore_overflows;
module_param(ignore_overflows, bool, 0644);
MODULE_PARM_DESC(ignore_overflows, "For tests: act as if the PMU never interrupted");

struct probe {
	struct perf_event *event;
	atomic_t overflows;
	u64 cycles_per_second;
};

/* Context: NMI. */
static void count_overflow(struct perf_event *event, struct perf_sample_data *data,
			   struct pt_regs *regs)
{
	struct probe *probe = event->overflow_handler_context;

	if (!READ_ONCE(ignore_overflows))
		atomic_inc(&probe->overflows);
}

static struct perf_event *create_cycle_counter(int cpu, struct probe *probe)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = PROBE_PERIOD,
		.exclude_guest = 1,
		.pinned = 1,
		.disabled = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, count_overflow, probe);
}

bool op_pmu_present(void)
{
	struct perf_event *event = create_cycle_counter(raw_smp_processor_id(), NULL);

	if (IS_ERR(event))
		return false;
	perf_event_release_kernel(event);
	return true;
}

/* Runs on the counter's CPU. */
static int burn_cycles(void *argument)
{
	unsigned long deadline = jiffies + PROBE_TIMEOUT;
	struct probe *probe = argument;
	u64 cycles, enabled, running;

	perf_event_enable(probe->event);
	if (READ_ONCE(probe->event->state) != PERF_EVENT_STATE_ACTIVE)
		return -EBUSY;
	while (atomic_read(&probe->overflows) < PROBE_OVERFLOWS && time_before(jiffies, deadline))
		cond_resched();
	cycles = perf_event_read_value(probe->event, &enabled, &running);
	probe->cycles_per_second = div64_u64(cycles * USEC_PER_SEC, running / NSEC_PER_USEC + 1);
	return atomic_read(&probe->overflows) ? 0 : -ETIMEDOUT;
}

int op_pmu_prove(const struct cpumask *cpus, u64 *cycles_per_second)
{
	unsigned int cpu = raw_smp_processor_id();
	struct probe probe = {};
	int err;

	/* This CPU is known to run ordinary tasks. Any other may be kept by a real-time one. */
	if (!cpumask_test_cpu(cpu, cpus))
		cpu = cpumask_first_and(cpus, cpu_online_mask);
	probe.event = cpu < nr_cpu_ids ? create_cycle_counter(cpu, &probe) : ERR_PTR(-ENODEV);
	if (IS_ERR(probe.event))
		return op_fail(PTR_ERR(probe.event),
			       "this machine has no hardware counters that can sample");
	err = smp_call_on_cpu(cpu, burn_cycles, &probe, false);
	perf_event_release_kernel(probe.event);
	if (err == -EBUSY)
		return op_fail(err, "CPU %u has no free hardware counter", cpu);
	if (err)
		return op_fail(err, "the hardware counters never interrupt");
	*cycles_per_second = probe.cycles_per_second;
	return 0;
}
