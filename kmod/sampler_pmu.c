// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The pmu sampler: hardware counters, software events and tracepoints, all through perf's
 * allocator, which shares the PMU with the NMI watchdog and with perf itself.
 */
#include <linux/perf_event.h>
#include <linux/timekeeping.h>
#include <asm/local.h>

#include "last_error.h"
#include "pmu_probe.h"
#include "sample.h"
#include "sampler.h"
#include "worker.h"

#define WATCH_INTERVAL (HZ / 4)
#define MIN_HARDWARE_PERIOD 500
/* What perf puts in hw.interrupts when it throttles an event. */
#define THROTTLED (~0ULL)

struct cpu_counter {
	struct perf_event *event;
	u8 number;
	bool unsupported;
	/* Written by the overflow handler. */
	local_t hits; /* how often a tracepoint was hit */
	u64 throttled_since;
	u64 throttled_ns;
};

struct cpu_counters {
	struct cpu_counter counters[OP_MAX_COUNTERS];
	/*
	 * Hotplug sets these two. An event dies with its CPU and does not come back with it, so
	 * @stale tells the watcher to release this CPU's events and create new ones.
	 */
	bool online;
	int stale;
};

static DEFINE_PER_CPU(struct cpu_counters, cpu_counters);
static struct perf_event_attr attrs[OP_MAX_COUNTERS]; /* unused where the size is 0 */
static const struct cpumask *sampled_cpus;

/* Guards the events and all below. Taken before the hotplug lock, which perf may take. */
static DEFINE_MUTEX(pmu_mutex);
static u64 starved_ns[OP_MAX_COUNTERS];
static u64 last_watch;
static bool watching;
static struct kthread_delayed_work watcher;

/* Context: NMI. */
static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

/* Context: NMI. */
static enum op_origin origin_of(const struct perf_event_attr *attr)
{
	if (is_hardware(attr))
		return attr->exclude_guest ? OP_FROM_HOST_COUNTER : OP_FROM_INTERRUPT;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
		return OP_FROM_INTERRUPT;
	return OP_FROM_CODE;
}

/* Context: NMI, hardirq, or any tracepoint, those in the scheduler too; never preemptible. */
static void overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct cpu_counter *counter = event->overflow_handler_context;
	u64 now;

	if (event->attr.type == PERF_TYPE_TRACEPOINT &&
	    local_inc_return(&counter->hits) % event->attr.sample_period)
		return;
	now = ktime_get_mono_fast_ns();
	/* Throttling ends with the next scheduler tick. */
	if (unlikely(counter->throttled_since))
		WRITE_ONCE(counter->throttled_ns,
			   counter->throttled_ns +
				   min_t(u64, now - counter->throttled_since, TICK_NSEC));
	counter->throttled_since = event->hw.interrupts == THROTTLED ? now : 0;
	op_sample(regs, counter->number, origin_of(&event->attr), now);
}

static void release_counters(int cpu)
{
	struct cpu_counter *counter = per_cpu_ptr(&cpu_counters, cpu)->counters;
	int i;

	for (i = 0; i < OP_MAX_COUNTERS; i++, counter++) {
		if (counter->event)
			perf_event_release_kernel(counter->event);
		counter->event = NULL;
		counter->throttled_since = 0;
	}
}

static struct perf_event *create_event(const struct perf_event_attr *wanted, int cpu,
				       perf_overflow_handler_t handler, struct cpu_counter *counter)
{
	struct perf_event_attr attr = *wanted;
	struct perf_event *event;

	event = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, counter);
	if (event != ERR_PTR(-EINVAL) || !attr.exclude_guest)
		return event;
	/* Some PMUs, such as AMD's IBS, can exclude nothing. */
	attr.exclude_guest = 0;
	return perf_event_create_kernel_counter(&attr, cpu, NULL, handler, counter);
}

/*
 * Creates or enables a counter, and returns 0 only if it is counting. The state is checked because
 * perf reports no error when a pinned event gets no hardware counter.
 */
static int run_counter(int cpu, int number, perf_overflow_handler_t handler)
{
	struct cpu_counter *counter = &per_cpu_ptr(&cpu_counters, cpu)->counters[number];
	struct perf_event *event = counter->event;

	lockdep_assert_held(&pmu_mutex);
	if (!event) {
		counter->number = number;
		event = create_event(&attrs[number], cpu, handler, counter);
		if (IS_ERR(event))
			return PTR_ERR(event);
		counter->event = event;
	}
	if (READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE)
		perf_event_enable(event);
	return READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE ? -EBUSY : 0;
}

static void watch_cpu(int cpu, u64 elapsed)
{
	struct cpu_counters *state = per_cpu_ptr(&cpu_counters, cpu);
	int i;

	if (xchg(&state->stale, false))
		release_counters(cpu);
	for (i = 0; i < OP_MAX_COUNTERS && READ_ONCE(state->online); i++) {
		struct cpu_counter *counter = &state->counters[i];
		bool was_lost;
		int err;

		if (!attrs[i].size || counter->unsupported)
			continue;
		was_lost = counter->event &&
			READ_ONCE(counter->event->state) == PERF_EVENT_STATE_ERROR;
		err = run_counter(cpu, i, overflow);
		if ((err || was_lost) && !READ_ONCE(state->stale))
			starved_ns[i] += elapsed;
	}
}

/* Creates counters for CPUs that came back, and restarts those that lost their hardware. */
static void watch(struct kthread_work *work)
{
	u64 now = ktime_get_ns();
	int cpu;

	mutex_lock(&pmu_mutex);
	if (watching) {
		for_each_cpu(cpu, sampled_cpus)
			watch_cpu(cpu, now - last_watch);
		last_watch = now;
		kthread_queue_delayed_work(op_chore_worker, &watcher, WATCH_INTERVAL);
	}
	mutex_unlock(&pmu_mutex);
}

static void set_online(unsigned int cpu, bool online)
{
	struct cpu_counters *state = per_cpu_ptr(&cpu_counters, cpu);

	WRITE_ONCE(state->online, online);
	/*
	 * Orders @online before @stale, and pairs with the xchg() in watch_cpu(). Without it, the
	 * watcher could use up @stale and still act on the old value of @online.
	 */
	smp_store_release(&state->stale, true);
	if (online && READ_ONCE(watching))
		kthread_mod_delayed_work(op_chore_worker, &watcher, 0);
}

static void pmu_cpu_start(unsigned int cpu)
{
	set_online(cpu, true);
}

static void pmu_cpu_stop(unsigned int cpu)
{
	set_online(cpu, false);
}

/* On a hybrid machine an event may exist on one kind of core only. That is not an error. */
static int run_everywhere(int number, perf_overflow_handler_t handler)
{
	bool supported = false;
	int cpu, err;

	for_each_cpu_and(cpu, sampled_cpus, cpu_online_mask) {
		err = run_counter(cpu, number, handler);
		per_cpu_ptr(&cpu_counters, cpu)->counters[number].unsupported = err == -ENOENT;
		if (err == -EBUSY)
			return op_fail(err, "CPU %d has no free hardware counter for event %d", cpu,
				       number);
		if (err && err != -ENOENT && cpu_online(cpu))
			return op_fail(err, "the kernel refuses event %d on CPU %d", number, cpu);
		supported |= !err;
	}
	return supported ? 0 : op_fail(-ENOENT, "no sampled CPU has event %d", number);
}

static int run_all(perf_overflow_handler_t handler)
{
	int i, err = 0;

	for (i = 0; !err && i < OP_MAX_COUNTERS; i++) {
		if (attrs[i].size)
			err = run_everywhere(i, handler);
	}
	return err;
}

static int pmu_start(void)
{
	int cpu, err;

	mutex_lock(&pmu_mutex);
	for_each_cpu(cpu, sampled_cpus)
		WRITE_ONCE(per_cpu_ptr(&cpu_counters, cpu)->stale, false);
	err = run_all(overflow);
	if (!err) {
		WRITE_ONCE(watching, true);
		last_watch = ktime_get_ns();
		kthread_queue_delayed_work(op_chore_worker, &watcher, 0);
	}
	mutex_unlock(&pmu_mutex);
	return err;
}

static void pmu_stop(void)
{
	int cpu;

	mutex_lock(&pmu_mutex);
	WRITE_ONCE(watching, false);
	for_each_cpu(cpu, sampled_cpus)
		release_counters(cpu);
	mutex_unlock(&pmu_mutex);
	kthread_cancel_delayed_work_sync(&watcher);
}

static u64 raw_config(const struct op_counter_settings *counter)
{
	/* Edge, invert and counter mask. */
	const u64 x86_extra_bits = BIT(18) | BIT(23) | GENMASK(31, 24);

	if (!IS_ENABLED(CONFIG_X86))
		return counter->event;
	return (counter->event & 0xff) | (counter->event & 0xf00) << 24 |
		(counter->unit_mask & 0xff) << 8 | (counter->extra & x86_extra_bits);
}

static int describe_counter(int number, const struct op_counter_settings *counter)
{
	struct perf_event_attr *attr = &attrs[number];
	unsigned long minimum;

	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = counter->type,
		.config = counter->config,
		.config1 = counter->config1,
		.config2 = counter->config2,
		.sample_period = counter->count,
		.exclude_kernel = !counter->kernel,
		.exclude_user = !counter->user,
		.pinned = 1,
		.disabled = 1,
	};
	if (counter->type == PERF_TYPE_RAW && !counter->config)
		attr->config = raw_config(counter);
	/* An overflow in a guest would be taken for one in the host's kernel. */
	attr->exclude_guest = is_hardware(attr);
	/*
	 * Some tracepoints count nanoseconds, not hits. With PERF_SAMPLE_PERIOD, perf calls us once
	 * for each hit whatever the period, and overflow() counts the hits.
	 */
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type = PERF_SAMPLE_PERIOD;
	minimum = is_hardware(attr) ? MIN_HARDWARE_PERIOD : 1;
	if (counter->count < minimum || counter->count > LONG_MAX)
		return op_fail(-EINVAL, "the count of event %d must be at least %lu", number,
			       minimum);
	return 0;
}

/*
 * The default event is cycles with a fixed period, so that all samples weigh the same. perf's
 * frequency mode would take most of its samples just after an idle CPU wakes.
 */
static int describe_default(const struct op_settings *settings)
{
	struct op_counter_settings cycles = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.kernel = 1,
		.user = 1,
	};
	u64 cycles_per_second;
	int err = op_pmu_prove(sampled_cpus, &cycles_per_second);

	if (err)
		return err;
	cycles.count = max_t(u64, cycles_per_second / settings->frequency, MIN_HARDWARE_PERIOD) | 1;
	return describe_counter(0, &cycles);
}

static int describe_counters(const struct op_settings *settings)
{
	bool hardware = false;
	u64 cycles_per_second;
	int i, err;

	for (i = 0; i < OP_MAX_COUNTERS; i++) {
		if (!settings->counters[i].enabled)
			continue;
		err = describe_counter(i, &settings->counters[i]);
		if (err)
			return err;
		hardware |= is_hardware(&attrs[i]);
	}
	return hardware ? op_pmu_prove(sampled_cpus, &cycles_per_second) : 0;
}

/* Context: NMI. */
static void ignore_overflow(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
}

static int pmu_prove(const struct op_settings *settings)
{
	int cpu, err;

	sampled_cpus = &settings->cpus;
	kthread_init_delayed_work(&watcher, watch);
	memset(attrs, 0, sizeof(attrs));
	memset(starved_ns, 0, sizeof(starved_ns));
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&cpu_counters, cpu), 0, sizeof(struct cpu_counters));
	err = op_settings_use_counters(settings) ? describe_counters(settings) :
						   describe_default(settings);
	if (err)
		return err;
	/* A dry run, so that a bad event or a full PMU fails before anything is recorded. */
	mutex_lock(&pmu_mutex);
	err = run_all(ignore_overflow);
	mutex_unlock(&pmu_mutex);
	pmu_stop();
	return err;
}

static void pmu_status(struct op_status *status)
{
	int cpu, i;

	mutex_lock(&pmu_mutex);
	for (i = 0; i < OP_MAX_COUNTERS; i++) {
		struct op_counter_status *total = &status->counters[i];

		total->period = attrs[i].sample_period;
		total->starved_ns = starved_ns[i];
		total->is_hardware = attrs[i].size && is_hardware(&attrs[i]);
		for_each_cpu(cpu, sampled_cpus) {
			struct cpu_counter *counter = &per_cpu_ptr(&cpu_counters, cpu)->counters[i];

			total->throttled_ns += READ_ONCE(counter->throttled_ns);
			total->unsupported_cpus += counter->unsupported;
		}
	}
	mutex_unlock(&pmu_mutex);
}

const struct op_sampler op_pmu_sampler = {
	.id = OP_SAMPLER_PMU,
	.prove = pmu_prove,
	.start = pmu_start,
	.stop = pmu_stop,
	.cpu_start = pmu_cpu_start,
	.cpu_stop = pmu_cpu_stop,
	.status = pmu_status,
};
