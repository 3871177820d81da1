// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The pmu sampler: hardware counters, software events and tracepoints, all through perf's
 * allocator, which shares the PMU with the NMI watchdog and with perf itself.
 */
#include <linux/cpu.h>
#include <linux/jhash.h>
#include <linux/kallsyms.h>
#include <linux/ktime.h>
#include <asm/local.h>

#include "kmod/base/last_error.h"
#include "kmod/base/power.h"
#include "kmod/base/task_switches.h"
#include "kmod/base/worker.h"
#include "kmod/sampling/counter.h"
#include "kmod/sampling/cpu_speed.h"
#include "kmod/sampling/pmu_probe.h"
#include "kmod/sampling/sample.h"
#include "kmod/sampling/sampler.h"
#include "kmod/stream/cpu_buffer.h"

#define WATCH_INTERVAL (HZ / 4)

struct cpu_counter {
	struct op_counter counter;
	u8 number;
	bool unsupported;
	local_t hits; /* how often a tracepoint or a kprobe was hit */
};

struct cpu_counters {
	struct cpu_counter counters[OP_MAX_COUNTERS];
	/* With these three, the overflows of the default event find out how long their CPU ran. */
	struct op_cpu_speed speed;
	struct task_struct *task; /* only for comparing */
	u32 switches;
	/*
	 * Hotplug sets these two. An event dies with its CPU and does not come back with it, so
	 * @stale tells the watcher to release this CPU's events and create new ones.
	 */
	bool online;
	int stale;
};

static DEFINE_PER_CPU(struct cpu_counters, cpu_counters);
static struct perf_event_attr attrs[OP_MAX_COUNTERS]; /* unused where the size is 0 */
static u32 probed_names[OP_MAX_COUNTERS]; /* see hash_probed_name() */
static const struct cpumask *sampled_cpus;
static op_counter_handler *handler;
static u32 nominal_khz; /* 0 unless the event is the default one */

/* Guards the events and all below. Taken before the hotplug lock, which perf may take. */
static DEFINE_MUTEX(pmu_mutex);
static u64 starved_ns[OP_MAX_COUNTERS];
static u64 last_watch;
static bool watching;
static bool is_suspending; /* there are no events meanwhile */
static struct kthread_delayed_work watcher;

/* Context of these four: that of op_counter_handler. */
static enum op_trigger trigger_of(const struct perf_event_attr *attr)
{
	if (op_attr_is_hardware(attr))
		return attr->exclude_guest ? OP_FROM_HOST_COUNTER : OP_FROM_INTERRUPT;
	if (op_attr_is_probe(attr) && attr->type != PERF_TYPE_TRACEPOINT)
		return OP_FROM_ENTRY;
	return op_attr_is_clock(attr) ? OP_FROM_INTERRUPT : OP_FROM_CODE;
}

static void sample_event(struct op_counter *counter, struct pt_regs *regs, u64 now)
{
	struct cpu_counter *self = container_of(counter, struct cpu_counter, counter);
	const struct perf_event_attr *attr = &counter->event->attr;
	const struct op_counter_settings *settings = &op_session_settings.counters[self->number];
	struct op_sample_fields fields;

	if (op_attr_is_probe(attr) && local_inc_return(&self->hits) % attr->sample_period)
		return;
	if (!counter->raw) {
		op_sample(regs, self->number, trigger_of(attr), now);
		return;
	}
	fields = op_fields_read(counter->raw->frag.data, counter->raw->frag.size, settings->field,
				settings->weight);
	op_sample_with_fields(regs, self->number, &fields, now);
}

/* Locks and stalls need the time that a tick stands for, which varies with the clock speed. */
static void sample_cycles(struct op_counter *counter, struct pt_regs *regs, u64 now)
{
	struct op_cpu_buffer *buffer = this_cpu_ptr(&op_cpu_buffers);
	struct cpu_counters *state = this_cpu_ptr(&cpu_counters);
	u64 awake_ns = op_cycles_to_ns(&state->speed, counter->ended_period);
	/* The counter stands still in an idle CPU, and while this thread runs a guest. */
	bool may_have_halted = is_idle_task(current) || current->gtime || current != state->task ||
		op_task_switches(current) != state->switches;
	u64 gap = now - buffer->last_tick;

	buffer->halted_ns = may_have_halted && gap > awake_ns ? gap - awake_ns : 0;
	state->task = current;
	state->switches = op_task_switches(current);
	op_sample(regs, 0, trigger_of(&counter->event->attr), now);
	op_cpu_speed_count(&state->speed, counter->ended_period, now);
}

static void ignore_overflow(struct op_counter *counter, struct pt_regs *regs, u64 now)
{
}

static void release_counters(int cpu)
{
	struct cpu_counters *state = per_cpu_ptr(&cpu_counters, cpu);
	int i;

	for (i = 0; i < OP_MAX_COUNTERS; i++)
		op_counter_release(&state->counters[i].counter);
}

/* A kprobe's module can be unloaded, and other code then has its address. */
static u32 hash_probed_name(const struct perf_event_attr *attr)
{
	char name[KSYM_NAME_LEN];

	if (!attr->sample_type || attr->type == PERF_TYPE_TRACEPOINT)
		return 0;
	return jhash(name, scnprintf(name, sizeof(name), "%ps", (void *)attr->kprobe_addr), 0);
}

/* Creates or enables a counter, and returns 0 only if it is counting. */
static int run_counter(int cpu, int number)
{
	struct cpu_counters *state = per_cpu_ptr(&cpu_counters, cpu);
	struct op_counter *counter = &state->counters[number].counter;
	int err = 0;

	lockdep_assert_held(&pmu_mutex);
	if (!counter->event) {
		if (hash_probed_name(&attrs[number]) != probed_names[number])
			return -ENOENT;
		state->counters[number].number = number;
		state->task = NULL;
		if (nominal_khz)
			op_cpu_speed_init(&state->speed, nominal_khz, attrs[number].exclude_guest);
		err = op_counter_create(counter, &attrs[number], cpu, handler);
	}
	return err ?: op_counter_enable(counter);
}

static void watch_cpu(int cpu, u64 elapsed)
{
	struct cpu_counters *state = per_cpu_ptr(&cpu_counters, cpu);
	int i;

	if (xchg(&state->stale, false))
		release_counters(cpu);
	for (i = 0; i < OP_MAX_COUNTERS && READ_ONCE(state->online); i++) {
		struct cpu_counter *counter = &state->counters[i];
		struct perf_event *event = counter->counter.event;
		bool was_lost;
		int err;

		if (!attrs[i].size || counter->unsupported)
			continue;
		was_lost = event && READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR;
		err = run_counter(cpu, i);
		if (READ_ONCE(state->stale))
			continue;
		/* A CPU that was offline at the start may be of another kind. */
		if (err == -ENOENT)
			counter->unsupported = true;
		else if (err || was_lost)
			starved_ns[i] += elapsed;
	}
}

/* Creates counters for CPUs that came back, and restarts those that lost their hardware. */
static void watch(struct kthread_work *work)
{
	u64 now;
	int cpu;

	mutex_lock(&pmu_mutex);
	now = ktime_get_ns();
	if (watching && !is_suspending) {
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

/*
 * No event may run during a suspend. That wipes the counters of the first CPU, which alone does not
 * go offline. It also loses the interrupt for an irq_work that a last sample has queued, and then
 * no irq_work of that CPU would ever run again.
 */
static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	int cpu;

	mutex_lock(&pmu_mutex);
	is_suspending = op_is_before_sleep(event);
	if (watching && is_suspending) {
		for_each_cpu(cpu, sampled_cpus)
			release_counters(cpu);
	} else if (watching) {
		last_watch = ktime_get_ns();
		kthread_mod_delayed_work(op_chore_worker, &watcher, 0);
	}
	mutex_unlock(&pmu_mutex);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

/*
 * perf refuses a CPU that is on its way out or in, though that counts as online. We cannot hold
 * the hotplug lock, so after a failure we wait for that change to end, and ask again.
 */
static int run_counter_despite_hotplug(int cpu, int number)
{
	if (!run_counter(cpu, number))
		return 0;
	op_counter_release(&per_cpu_ptr(&cpu_counters, cpu)->counters[number].counter);
	cpus_read_lock();
	cpus_read_unlock();
	return run_counter(cpu, number);
}

/* On a hybrid machine an event may exist on one kind of core only. That is not an error. */
static int run_everywhere(int number)
{
	bool supported = false;
	int cpu, err;

	for_each_cpu_and(cpu, sampled_cpus, cpu_online_mask) {
		err = run_counter_despite_hotplug(cpu, number);
		if (!cpu_online(cpu))
			continue;
		per_cpu_ptr(&cpu_counters, cpu)->counters[number].unsupported = err == -ENOENT;
		if (err == -EBUSY)
			return op_fail(err, "CPU %d has no free hardware counter for event %d", cpu,
				       number);
		if (err && err != -ENOENT)
			return op_fail(err, "the kernel refuses event %d on CPU %d", number, cpu);
		supported |= !err;
	}
	return supported ? 0 : op_fail(-ENOENT, "no sampled CPU has event %d", number);
}

static int run_all(op_counter_handler *new_handler)
{
	int i, err = 0;

	handler = new_handler;
	for (i = 0; !err && !is_suspending && i < OP_MAX_COUNTERS; i++) {
		if (attrs[i].size)
			err = run_everywhere(i);
	}
	return err;
}

static int pmu_start(void)
{
	int cpu, err;

	mutex_lock(&pmu_mutex);
	for_each_cpu(cpu, sampled_cpus)
		WRITE_ONCE(per_cpu_ptr(&cpu_counters, cpu)->stale, false);
	err = nominal_khz ? op_cpu_speeds_start() ?: run_all(sample_cycles) : run_all(sample_event);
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
	op_cpu_speeds_stop();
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
	};
	if (counter->type == PERF_TYPE_RAW && !counter->config)
		attr->config = raw_config(counter);
	/*
	 * Some tracepoints count nanoseconds, not hits. With PERF_SAMPLE_PERIOD, perf calls us once
	 * for each hit whatever the period, and sample_event() counts the hits.
	 */
	if (attr->type == PERF_TYPE_TRACEPOINT || counter->kprobe)
		attr->sample_type = PERF_SAMPLE_PERIOD;
	if (attr->type == PERF_TYPE_TRACEPOINT && (counter->field || counter->weight))
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (counter->kprobe) {
		attr->kprobe_func = 0;
		attr->kprobe_addr = counter->kprobe;
	}
	probed_names[number] = hash_probed_name(attr);
	/* An overflow in a guest would be taken for one in the host's kernel. */
	attr->exclude_guest = op_attr_is_hardware(attr);
	minimum = op_attr_is_hardware(attr) ? OP_MIN_HARDWARE_PERIOD : 1;
	if (counter->count < minimum || counter->count > LONG_MAX)
		return op_fail(-EINVAL, "the count of event %d must be at least %lu", number,
			       minimum);
	return 0;
}

/*
 * The default event is cycles with one mean period, so that all samples weigh the same. perf's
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
	struct op_pmu_proof proof = op_pmu_prove(sampled_cpus);

	if (proof.why_not)
		return op_fail(proof.error ?: -ERANGE, "%s", proof.why_not);
	nominal_khz = proof.khz;
	cycles.count =
		max_t(u64, nominal_khz * 1000UL / settings->frequency, OP_MIN_HARDWARE_PERIOD);
	return describe_counter(0, &cycles);
}

static int describe_counters(const struct op_settings *settings)
{
	bool hardware = false;
	struct op_pmu_proof proof = {};
	int i, err;

	for (i = 0; i < OP_MAX_COUNTERS; i++) {
		if (!settings->counters[i].enabled)
			continue;
		err = describe_counter(i, &settings->counters[i]);
		if (err)
			return err;
		hardware |= op_attr_is_hardware(&attrs[i]);
	}
	if (hardware)
		proof = op_pmu_prove(sampled_cpus);
	return proof.error ? op_fail(proof.error, "%s", proof.why_not) : 0;
}

static int pmu_prove(const struct op_settings *settings)
{
	int cpu, err;

	sampled_cpus = &settings->cpus;
	kthread_init_delayed_work(&watcher, watch);
	nominal_khz = 0;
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
		total->is_hardware = attrs[i].size && op_attr_is_hardware(&attrs[i]);
		for_each_cpu(cpu, sampled_cpus) {
			struct cpu_counter *counter = &per_cpu_ptr(&cpu_counters, cpu)->counters[i];

			total->throttled_ns += READ_ONCE(counter->counter.throttled_ns);
			total->unsupported_cpus += counter->unsupported;
		}
	}
	mutex_unlock(&pmu_mutex);
}

static int pmu_init(void)
{
	int err = op_counters_init();

	/* This fails only for a notifier that is registered already. */
	if (!err)
		register_pm_notifier(&power_notifier);
	return err;
}

static void pmu_deinit(void)
{
	unregister_pm_notifier(&power_notifier);
	op_counters_deinit();
}

const struct op_sampler op_pmu_sampler = {
	.id = OP_SAMPLER_PMU,
	.init = pmu_init,
	.deinit = pmu_deinit,
	.prove = pmu_prove,
	.start = pmu_start,
	.stop = pmu_stop,
	.cpu_start = pmu_cpu_start,
	.cpu_stop = pmu_cpu_stop,
	.status = pmu_status,
};
