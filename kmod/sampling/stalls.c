// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two ticks in a row that find the same state prove nothing about the time between them. So each
 * kind of stall has a witness, which the CPU cannot pass without a trace.
 *
 * A tick that finds interrupts off raises an irq_work. Until that has run, they have stayed off.
 *
 * A softirq's handler is counted as it starts. While that count stands still, it is the same call.
 *
 * A task that is asked to reschedule, and still has that request at a later tick, has passed no
 * scheduling point. The scheduler asks only if it would pick another task. Where it would not, we
 * ask, and the task then just goes on running. We do not ask on a CPU that is to be left alone, nor
 * a task that spins for a sleeping lock, as it would go to sleep.
 */
#include <linux/cpu.h>
#include <linux/irq_work.h>
#include <linux/kernel_stat.h>
#include <linux/rtmutex.h>
#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>

#include "kmod/base/functions.h"
#include "kmod/base/task_switches.h"
#include "kmod/sampling/pace.h"
#include "kmod/sampling/stalls.h"
#include "kmod/stream/record_push.h"

/* A task that has been in the kernel for this long is asked to reschedule. */
#define ASK_AFTER_NS (3 * NSEC_PER_MSEC)
/* It is asked at once if two ticks find preemption off, and its stack this nearly as deep. */
#define SAME_PLACE_BYTES 256
/* A tick that is this many times later than usual means that the CPU itself did not run. */
#define LATE_FACTOR 4
/* Cycles also come later when the clock speed drops. */
#define LATE_FACTOR_OF_CYCLES 8
#define MIN_WITNESSES 2
/* A spinner calls helpers, such as the one that asks the hypervisor about a CPU. */
#define MAX_SPINNING_DEPTH 4

/* The time from one tick of a CPU to its next. */
struct gap {
	u64 since;
	u64 now;
	u64 ran; /* how much of it the CPU ran, if a witness rules out that it was halted */
	u64 awake; /* how much of it the CPU ran otherwise; an estimate, if the ticks are cycles */
};

struct stretch {
	struct op_stall_record record; /* as far as it has got */
	bool is_open;
	unsigned int witnesses; /* the ticks that the witness vouches for */
	u64 shortest_gap;
	u64 longest_gap;
};

/* One CPU's. Only its ticks write it, but for the three fields that say otherwise. */
struct watch {
	struct irq_work work;
	u64 usual_gap;
	struct stretch irqs_off;
	u64 irqs_on_at; /* set by the irq_work; 0 while that is pending */
	struct stretch unscheduled;
	struct task_struct *task; /* that the last tick found in the kernel; only for comparing */
	u32 switches;
	u32 softirqs; /* see count_softirqs() */
	unsigned long atomic_sp; /* its stack pointer if it had preemption off, or 0 */
	u64 unproved_ns; /* for how long the task may have passed no scheduling point */
	bool is_to_ask; /* cleared by the irq_work */
	bool was_asked; /* also set by the irq_work */
};

static DEFINE_PER_CPU(struct watch, watches);
static bool ticks_are_cycles __read_mostly;

/* Where tasks spin for sleeping locks. */
static struct {
	const void *neighbour;
	const char *name;
	struct op_function code;
} spinners[] __read_mostly = {
#ifndef CONFIG_PREEMPT_RT
	{ mutex_is_locked, "mutex_spin_on_owner" },
	{ mutex_unlock, "__mutex_lock" },
	{ __init_rwsem, "rwsem_spin_on_owner" },
	{ __init_rwsem, "rwsem_optimistic_spin" },
	{ down_write, "rwsem_down_write_slowpath" },
#endif
#ifdef CONFIG_SMP
	{ in_lock_functions, "osq_lock" },
#endif
#ifdef CONFIG_RT_MUTEXES
	{ rt_mutex_unlock, "rt_mutex_slowlock_block" },
#endif
};

/* Context: hardirq. */
static void on_irqs_on(struct irq_work *work)
{
	struct watch *watch = container_of(work, struct watch, work);

	WRITE_ONCE(watch->irqs_on_at, ktime_get_mono_fast_ns());
	if (xchg(&watch->is_to_ask, false) && current == READ_ONCE(watch->task)) {
		set_tsk_need_resched(current);
		set_preempt_need_resched();
		WRITE_ONCE(watch->was_asked, true);
	}
}

/* It began at some time in the @window before @now. */
static void begin(struct stretch *stretch, bool irqs_off, u64 window, u64 now)
{
	stretch->record = (struct op_stall_record){
		.header = OP_RECORD_HEADER(OP_RECORD_STALL, stretch->record),
		.irqs_off = irqs_off,
		.cpu = smp_processor_id(),
		.start = now - window / 2,
		.ns = window / 2,
		.uncertainty_ns = window / 2,
	};
	stretch->is_open = true;
	stretch->witnesses = 0;
	stretch->shortest_gap = 0;
	stretch->longest_gap = 0;
}

static void extend(struct stretch *stretch, const struct gap *gap)
{
	stretch->record.ns += gap->ran;
	stretch->record.lost_ns += gap->now - gap->since - gap->ran;
	stretch->shortest_gap = min_not_zero(stretch->shortest_gap, gap->ran);
	stretch->longest_gap = max(stretch->longest_gap, gap->ran);
}

/* It ended at some time in the @window that follows what it has so far. */
static void end(struct stretch *stretch, u64 window)
{
	const struct op_record_header *parts[] = { &stretch->record.header, NULL };

	stretch->record.ns += window / 2;
	stretch->record.uncertainty_ns += window / 2;
	/*
	 * The clock speed may have changed just then, so the windows at its ends are guesses. They
	 * can be longer than any gap within, but by no more than the spread of the periods.
	 */
	if (ticks_are_cycles)
		stretch->record.uncertainty_ns =
			max3(stretch->record.uncertainty_ns, stretch->longest_gap,
			     OP_PACE_SPREAD * stretch->shortest_gap);
	if (stretch->is_open && stretch->witnesses >= MIN_WITNESSES)
		op_record_push_here(parts);
	stretch->is_open = false;
}

static void watch_irqs(struct watch *watch, bool are_off, const struct gap *gap)
{
	struct stretch *stretch = &watch->irqs_off;
	u64 on_at = READ_ONCE(watch->irqs_on_at), window = gap->awake;

	if (stretch->is_open && on_at) {
		on_at = clamp(on_at, gap->since, gap->now);
		stretch->record.ns += min(on_at - gap->since, gap->ran);
		end(stretch, 0);
		window = min(gap->now - on_at, window);
	} else if (stretch->is_open && !are_off) {
		end(stretch, window);
	}
	if (!are_off)
		return;
	if (stretch->is_open) {
		extend(stretch, gap);
	} else {
		begin(stretch, true, window, gap->now);
		WRITE_ONCE(watch->irqs_on_at, 0);
		irq_work_queue(&watch->work);
	}
	stretch->witnesses++;
}

static bool is_in_spinner(unsigned long address)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(spinners); i++) {
		if (address - spinners[i].code.start < spinners[i].code.size)
			return true;
	}
	return false;
}

static bool spins_for_sleeping_lock(const struct op_tick *tick)
{
	int i;

	for (i = 1; tick->sample && i < min_t(int, tick->sample->nr_kernel, MAX_SPINNING_DEPTH);
	     i++) {
		if (is_in_spinner(tick->sample->frames[i]))
			return true;
	}
	return is_in_spinner(instruction_pointer(tick->regs));
}

/* Whether a request would change nothing but prove a stall, and would come right after this tick.
 */
static bool may_ask(const struct op_tick *tick)
{
	return (tick->flags & (OP_CONTEXT_MASK | OP_SAMPLE_IRQS_OFF)) == OP_CONTEXT_TASK &&
		(single_task_running() || current->prio < MAX_RT_PRIO) &&
		housekeeping_cpu(smp_processor_id(), HK_TYPE_TICK) &&
		!spins_for_sleeping_lock(tick);
}

/* Returns a number that tells this call of a softirq's handler from the next, or 0 outside one. */
static u32 count_softirqs(void)
{
	u32 kind, calls = 0;

	if (!in_serving_softirq())
		return 0;
	for (kind = 0; kind < NR_SOFTIRQS; kind++)
		calls += kstat_softirqs_cpu(kind, smp_processor_id());
	return calls << 1 | 1;
}

/* Opens a stretch if there is a witness from this tick on, or if one is to be had. */
static void seek_witness(struct watch *watch, const struct op_tick *tick, const struct gap *gap)
{
	unsigned long sp = preempt_count() & PREEMPT_MASK ? kernel_stack_pointer(tick->regs) : 0;
	bool seems_stuck = sp && abs((long)(sp - watch->atomic_sp)) <= SAME_PLACE_BYTES;
	struct stretch *stretch = &watch->unscheduled;

	watch->atomic_sp = sp;
	if (watch->softirqs || READ_ONCE(watch->was_asked)) {
		begin(stretch, false, gap->awake, gap->now);
	} else if ((watch->unproved_ns >= ASK_AFTER_NS + gap->awake || seems_stuck) &&
		   may_ask(tick)) {
		begin(stretch, false, 0, gap->now);
		WRITE_ONCE(watch->is_to_ask, true);
		irq_work_queue(&watch->work);
	} else {
		return;
	}
	/* The time before a request is no part of the stall, which may have begun in it. */
	if (!watch->softirqs || READ_ONCE(watch->was_asked))
		stretch->record.uncertainty_ns +=
			min(watch->unproved_ns, ASK_AFTER_NS + 3 * gap->awake);
}

static void watch_scheduling(struct watch *watch, const struct op_tick *tick, const struct gap *gap)
{
	bool is_asked = test_tsk_need_resched(current), was_asked = READ_ONCE(watch->was_asked);
	bool is_same_turn = current == watch->task &&
		op_task_switches(current) == watch->switches && (is_asked || !was_asked);
	u32 softirqs = count_softirqs(), softirqs_before = watch->softirqs;
	struct stretch *stretch = &watch->unscheduled;

	watch->softirqs = softirqs;
	WRITE_ONCE(watch->is_to_ask, false);
	WRITE_ONCE(watch->was_asked, is_asked);
	if (stretch->is_open && is_same_turn &&
	    (was_asked || (softirqs && softirqs == softirqs_before))) {
		/* A stall with interrupts off is not to be reported twice. */
		if (!watch->irqs_off.is_open || watch->irqs_off.witnesses < MIN_WITNESSES)
			stretch->witnesses++;
		extend(stretch, gap);
		return;
	}
	if (stretch->is_open)
		end(stretch, gap->awake);
	if (is_same_turn) {
		watch->unproved_ns += gap->ran;
	} else {
		WRITE_ONCE(watch->task, current);
		watch->switches = op_task_switches(current);
		watch->unproved_ns = gap->awake;
		watch->atomic_sp = 0;
	}
	seek_witness(watch, tick, gap);
}

/* Returns how much of @ns the CPU has run. */
static u64 unless_late(const struct watch *watch, u64 ns)
{
	u64 limit = (ticks_are_cycles ? LATE_FACTOR_OF_CYCLES : LATE_FACTOR) * watch->usual_gap;

	return ns > limit ? watch->usual_gap : ns;
}

void op_stalls_tick(const struct op_tick *tick, u64 since, u64 halted_ns, u64 now)
{
	struct watch *watch = this_cpu_ptr(&watches);
	u64 ns = now > since ? now - since : 0, awake = ns - min(halted_ns, ns);
	struct gap gap = { now - ns, now, unless_late(watch, ns), unless_late(watch, awake) };
	bool in_kernel = !user_mode(tick->regs) && !(tick->flags & OP_SAMPLE_GUEST) &&
		(tick->flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE;
	u64 usual = watch->usual_gap;

	/* A timer slows down if samples are costly, and a counter with the clock. */
	usual += min(awake, LATE_FACTOR * usual) / 8 - usual / 8;
	watch->usual_gap = min_t(u64, usual, NSEC_PER_SEC);
	watch_irqs(watch, tick->flags & OP_SAMPLE_IRQS_OFF, &gap);
	if (in_kernel) {
		watch_scheduling(watch, tick, &gap);
		return;
	}
	WRITE_ONCE(watch->task, NULL);
	if (watch->unscheduled.is_open)
		end(&watch->unscheduled, gap.awake);
}

/*
 * Returns the record so far, whose length is 0 unless the stall is proved and under way. A tick may
 * change it while another CPU reads it, and that CPU then has a length that was just out of date.
 */
static struct op_stall_record under_way(const struct stretch *stretch)
{
	struct op_stall_record record = data_race(stretch->record); /* see above */

	if (!READ_ONCE(stretch->is_open) || READ_ONCE(stretch->witnesses) < MIN_WITNESSES)
		record.ns = 0;
	return record;
}

static struct op_stall_record stall_of(int cpu, bool irqs_off)
{
	const struct watch *watch = per_cpu_ptr(&watches, cpu);

	/* The irq_work knows of the end before the next tick does. */
	if (irqs_off && READ_ONCE(watch->irqs_on_at))
		return (struct op_stall_record){};
	return under_way(irqs_off ? &watch->irqs_off : &watch->unscheduled);
}

u64 op_stalls_length_here(void)
{
	return max(stall_of(smp_processor_id(), true).ns, stall_of(smp_processor_id(), false).ns);
}

bool op_stalls_have_irqs_off(int cpu)
{
	return stall_of(cpu, true).ns;
}

void op_stalls_census(struct op_ring *ring)
{
	int cpu, irqs_off;

	preempt_disable();
	for_each_online_cpu(cpu) {
		for (irqs_off = 0; irqs_off < 2; irqs_off++) {
			struct op_stall_record record = stall_of(cpu, irqs_off);
			const struct op_record_header *parts[] = { &record.header, NULL };

			if (record.ns)
				op_record_push(ring, parts);
		}
	}
	preempt_enable();
}

void op_stalls_find_overdue(struct op_overdue_query *query)
{
	int cpu, irqs_off;

	for_each_online_cpu(cpu) {
		for (irqs_off = 0; irqs_off < 2; irqs_off++) {
			struct op_stall_record record = stall_of(cpu, irqs_off);

			if (!record.ns || record.ns < query->min_ns || record.start < query->start)
				continue;
			query->start = record.start;
			query->ns = record.ns + record.lost_ns;
			query->who = cpu;
		}
	}
}

void op_stalls_start(u32 period, bool are_cycles)
{
	int cpu, i;

	for (i = 0; i < ARRAY_SIZE(spinners); i++) {
		if (!spinners[i].code.start)
			spinners[i].code =
				op_function_near(spinners[i].neighbour, spinners[i].name);
	}
	ticks_are_cycles = are_cycles;
	for_each_possible_cpu(cpu)
		per_cpu(watches, cpu) = (struct watch){ .work = IRQ_WORK_INIT_HARD(on_irqs_on),
							.usual_gap = period };
}

/* Context: interrupts off. */
static void end_both(void *unused)
{
	struct watch *watch = this_cpu_ptr(&watches);

	end(&watch->irqs_off, 0);
	end(&watch->unscheduled, 0);
}

static bool has_stall(int cpu, void *unused)
{
	struct watch *watch = per_cpu_ptr(&watches, cpu);

	return watch->irqs_off.is_open || watch->unscheduled.is_open;
}

void op_stalls_stop(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(&watches, cpu)->work);
	on_each_cpu_cond(has_stall, end_both, NULL, true);
}
