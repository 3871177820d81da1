// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * perf's own handling of overflows would bend a profile in three ways, which this file undoes.
 *
 * Its period is fixed, and so falls into step with periodic work. We draw each one at random.
 *
 * It stops a counter after some overflows without a scheduler tick, and no tick comes while
 * interrupts are off. We clear its count of overflows, and limit our share of the CPU instead.
 *
 * It times its NMI handler, and lowers kernel.perf_event_max_sample_rate for good if that is slow.
 * So on x86 we only take a note in there, and do the work in an NMI handler that runs after perf's.
 */
#include <linux/ktime.h>
#ifdef CONFIG_X86
#include <asm/nmi.h>
#endif

#include "kmod/nmi/nmi.h"
#include "kmod/sampling/counter.h"
#include "kmod/sampling/pace.h"

/* Two values of perf's hw.interrupts: the event is throttled, and its next overflow will do so. */
#define THROTTLED (~0ULL)
#define TO_BE_THROTTLED U32_MAX
/* Overflows of hardware may take a quarter of a CPU's time, and this much in a burst. */
#define CPU_SHARE_DIVISOR 4
#define MAX_BURST_NS (4 * NSEC_PER_MSEC)

/* Only the overflows of hardware use this, and those do not nest. */
struct cpu_overflows {
	struct op_counter *deferred;
	u64 last_end;
	u64 debt_ns; /* the time that they have taken beyond their share */
};

static DEFINE_PER_CPU(struct cpu_overflows, cpu_overflows);

/* Context of all up to op_counters_init(): that of op_counter_handler. */
static void call_handler(struct op_counter *counter, struct pt_regs *regs, u64 now)
{
	/* Throttling ends with the next scheduler tick. */
	if (unlikely(counter->throttled_since))
		WRITE_ONCE(counter->throttled_ns,
			   counter->throttled_ns +
				   min_t(u64, now - counter->throttled_since, TICK_NSEC));
	counter->throttled_since = counter->event->hw.interrupts == THROTTLED ? now : 0;
	counter->handler(counter, regs, now);
}

/*
 * Returns whether this CPU can afford more overflows, after one whose interrupt came at @began and
 * reached us at @start. Only the time between interrupts pays for them. So however slow perf's
 * handler is, they cannot follow each other for ever.
 */
static bool charge(u64 began, u64 start)
{
	struct cpu_overflows *cpu = this_cpu_ptr(&cpu_overflows);
	/* One interrupt can bring the overflows of several counters, with no time between. */
	u64 earned = (began - min(began, cpu->last_end)) / (CPU_SHARE_DIVISOR - 1);
	u64 end = ktime_get_mono_fast_ns();

	/* OP_MIN_GAP stands for the way into the interrupt, and out of it. */
	cpu->debt_ns += OP_MIN_GAP + min_t(u64, end - start, OP_MAX_SAMPLE_COST);
	cpu->debt_ns -= min(earned, cpu->debt_ns);
	cpu->last_end = end;
	return cpu->debt_ns <= MAX_BURST_NS;
}

/* @began is 0 if it is not known when the interrupt came. */
static void handle_hardware(struct op_counter *counter, struct pt_regs *regs, u64 began)
{
	struct hw_perf_event *hw = &counter->event->hw;
	u64 now = ktime_get_mono_fast_ns();
	bool may_go_on;

	/* perf has loaded the next period already, so the one that we draw comes after that. */
	counter->ended_period = counter->running_period;
	counter->running_period = hw->sample_period;
	call_handler(counter, regs, now);
	hw->sample_period = op_pace_spread(counter->mean_period, now);
	may_go_on = charge(began ?: now, now);
	if (hw->interrupts != THROTTLED)
		hw->interrupts = may_go_on ? 0 : TO_BE_THROTTLED;
}

/* Other PMUs than the core's, such as AMD's IBS, bring registers that last only for the call. */
static bool can_defer(const struct perf_event *event)
{
	return IS_ENABLED(CONFIG_X86) && in_nmi() &&
		(event->pmu->type == PERF_TYPE_RAW ||
		 (event->pmu->capabilities & PERF_PMU_CAP_EXTENDED_HW_TYPE));
}

static void overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct op_counter *counter = event->overflow_handler_context;

	if (!op_attr_is_hardware(&event->attr)) {
		/* This may interrupt another hit of the same tracepoint. */
		const struct perf_raw_record *outer = counter->raw;
		u64 now = ktime_get_mono_fast_ns();

		counter->raw = event->attr.sample_type & PERF_SAMPLE_RAW ? data->raw : NULL;
		call_handler(counter, regs, now);
		counter->raw = outer;
		if (op_attr_is_clock(&event->attr))
			event->hw.sample_period = op_pace_spread(counter->mean_period, now);
	} else if (can_defer(event) && !counter->is_deferred) {
		counter->is_deferred = true;
		counter->next_deferred = __this_cpu_read(cpu_overflows.deferred);
		__this_cpu_write(cpu_overflows.deferred, counter);
	} else {
		handle_hardware(counter, regs, 0);
	}
}

#ifdef CONFIG_X86
#define HANDLER_NAME KBUILD_MODNAME "-counter"

/* perf has claimed this NMI already. */
static int handle_deferred(unsigned int type, struct pt_regs *regs)
{
	struct cpu_overflows *cpu = this_cpu_ptr(&cpu_overflows);

	if (cpu->deferred)
		op_nmi_note_overflow();
	for (; cpu->deferred; cpu->deferred = cpu->deferred->next_deferred) {
		cpu->deferred->is_deferred = false;
		handle_hardware(cpu->deferred, regs, op_nmi_began());
	}
	return NMI_DONE;
}

/* Handlers run in the order of their registration, and perf's is there from the boot on. */
int op_counters_init(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_deferred, 0, HANDLER_NAME);
}

void op_counters_deinit(void)
{
	unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
}
#else
int op_counters_init(void)
{
	return 0;
}

void op_counters_deinit(void)
{
}
#endif

int op_counter_create(struct op_counter *counter, const struct perf_event_attr *wanted, int cpu,
		      op_counter_handler *handler)
{
	struct perf_event_attr attr = *wanted;
	struct perf_event *event;

	attr.size = sizeof(attr);
	attr.pinned = 1;
	attr.disabled = 1;
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, overflow, counter);
	/* Some PMUs, such as AMD's IBS, can exclude nothing. */
	if (event == ERR_PTR(-EINVAL) && attr.exclude_guest) {
		attr.exclude_guest = 0;
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, overflow, counter);
	}
	if (IS_ERR(event))
		return PTR_ERR(event);
	/* Any other PMU might be hardware, whose overflows need more care than those of a probe. */
	if (op_attr_is_probe(&attr) && attr.type != PERF_TYPE_TRACEPOINT &&
	    strcmp(event->pmu->name ?: "", "kprobe")) {
		perf_event_release_kernel(event);
		return -EINVAL;
	}
	counter->event = event;
	counter->handler = handler;
	counter->mean_period = attr.sample_period;
	counter->running_period = attr.sample_period;
	counter->throttled_since = 0;
	return 0;
}

/* The state is checked because perf reports no error when a pinned event gets no hardware. */
int op_counter_enable(struct op_counter *counter)
{
	if (READ_ONCE(counter->event->state) < PERF_EVENT_STATE_INACTIVE)
		perf_event_enable(counter->event);
	return READ_ONCE(counter->event->state) < PERF_EVENT_STATE_INACTIVE ? -EBUSY : 0;
}

void op_counter_release(struct op_counter *counter)
{
	if (counter->event)
		perf_event_release_kernel(counter->event);
	counter->event = NULL;
}
