// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two ticks in a row that find the same state prove nothing about the time between them. So each
 * kind of stall has a witness, which the CPU cannot pass without a trace.
 *
 * A tick that finds interrupts off raises an irq_work. Until that has run, they have stayed off.
 *
 * A task that is asked to reschedule, and still has that request at a later tick, has passed no
 * scheduling point. The scheduler asks only if it would pick another task. Where it would not, we
 * ask. The task then goes on running, but the request ends its spinning for a sleeping lock. So we
 * do not ask while locks are followed, nor on a CPU that is to be left alone.
 */
#include <linux/cpu.h>
#include <linux/irq_work.h>
#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>

#include "record_push.h"
#include "settings.h"
#include "stalls.h"
#include "task_switches.h"

/* A task that has been in the kernel for this long is asked to reschedule. */
#define ASK_AFTER_NS (3 * NSEC_PER_MSEC)
/* A tick that is this many times later than usual means that the CPU itself did not run. */
#define LATE_FACTOR 4
#define MIN_WITNESSES 2

struct stretch {
	struct op_stall_record record; /* as far as it has got */
	bool is_open;
	unsigned int witnesses; /* the ticks that the witness vouches for */
};

/* One CPU's. Only its ticks write it, but for the three fields that say otherwise. */
struct watch {
	struct irq_work work;
	u64 usual_gap;
	struct stretch irqs_off;
	u64 irqs_on_at; /* set by the irq_work; 0 while that is pending */
	struct stretch unscheduled;
	struct task_struct *task; /* only for comparing */
	u32 switches;
	u64 softirq_ns; /* for how long all ticks have been in a softirq */
	bool is_to_ask; /* cleared by the irq_work */
	bool was_asked; /* also set by the irq_work */
};

static DEFINE_PER_CPU(struct watch, watches);
static u64 longest_usual_gap __read_mostly;

/* Context: hardirq. */
static void on_irqs_on(struct irq_work *work)
{
	struct watch *watch = container_of(work, struct watch, work);

	WRITE_ONCE(watch->irqs_on_at, ktime_get_mono_fast_ns());
	if (xchg(&watch->is_to_ask, false) && current == READ_ONCE(watch->task) &&
	    (single_task_running() || current->prio < MAX_RT_PRIO)) {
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
}

static void extend(struct stretch *stretch, u64 ran, u64 lost)
{
	stretch->record.ns += ran;
	stretch->record.lost_ns += lost;
}

/* It ended at some time in the @window that follows what it has so far. */
static void end(struct stretch *stretch, u64 window)
{
	const struct op_record_header *parts[] = { &stretch->record.header, NULL };

	stretch->record.ns += window / 2;
	stretch->record.uncertainty_ns += window / 2;
	if (stretch->is_open && stretch->witnesses >= MIN_WITNESSES)
		op_record_push_here(parts);
	stretch->is_open = false;
}

static void watch_irqs(struct watch *watch, bool are_off, u64 since, u64 ran, u64 now)
{
	struct stretch *stretch = &watch->irqs_off;
	u64 on_at = READ_ONCE(watch->irqs_on_at), window = ran;

	if (stretch->is_open && on_at) {
		on_at = clamp(on_at, since, now);
		extend(stretch, min(on_at - since, ran), 0);
		end(stretch, 0);
		window = min(now - on_at, ran);
	} else if (stretch->is_open && !are_off) {
		end(stretch, ran);
	}
	if (!are_off)
		return;
	if (stretch->is_open) {
		extend(stretch, ran, now - since - ran);
	} else {
		begin(stretch, true, window, now);
		WRITE_ONCE(watch->irqs_on_at, 0);
		irq_work_queue(&watch->work);
	}
	stretch->witnesses++;
}

/* A request sends softirqs to ksoftirqd, which the kernel does anyway once they take this long. */
static bool may_ask(const struct watch *watch)
{
	return (watch->softirq_ns ?: watch->unscheduled.record.ns) >= ASK_AFTER_NS &&
		!op_settings_want_locks(&op_session_settings) &&
		housekeeping_cpu(smp_processor_id(), HK_TYPE_TICK);
}

static void watch_scheduling(struct watch *watch, bool in_kernel, u64 ran, u64 lost, u64 now)
{
	bool is_asked = test_tsk_need_resched(current), was_asked = READ_ONCE(watch->was_asked);
	struct stretch *stretch = &watch->unscheduled;

	if (stretch->is_open &&
	    (!in_kernel || current != watch->task || op_task_switches(current) != watch->switches ||
	     (was_asked && !is_asked)))
		end(stretch, ran);
	if (!in_kernel)
		return;
	if (!stretch->is_open) {
		begin(stretch, false, ran, now);
		WRITE_ONCE(watch->task, current);
		watch->switches = op_task_switches(current);
		WRITE_ONCE(watch->is_to_ask, false);
		WRITE_ONCE(watch->was_asked, is_asked);
		return;
	}
	/* A stall with interrupts off is not to be reported twice. */
	if (was_asked && !(watch->irqs_off.is_open && watch->irqs_off.witnesses >= MIN_WITNESSES))
		stretch->witnesses++;
	extend(stretch, ran, lost);
	if (was_asked)
		return;
	/* Up to here, the task may have passed scheduling points at which nothing was due. */
	stretch->record.uncertainty_ns = stretch->record.ns;
	if (is_asked) {
		WRITE_ONCE(watch->was_asked, true);
	} else if (may_ask(watch)) {
		WRITE_ONCE(watch->is_to_ask, true);
		irq_work_queue(&watch->work);
	}
}

void op_stalls_tick(struct pt_regs *regs, unsigned int flags, u64 since, u64 now)
{
	struct watch *watch = this_cpu_ptr(&watches);
	u64 gap = now > since ? now - since : 0, usual = watch->usual_gap;
	u64 ran = gap > LATE_FACTOR * usual ? usual : gap;
	bool in_kernel = !user_mode(regs) && !(flags & OP_SAMPLE_GUEST) &&
		(flags & OP_CONTEXT_MASK) != OP_CONTEXT_IDLE;

	usual += min(gap, LATE_FACTOR * usual) / 8 - usual / 8;
	watch->usual_gap = min(usual, longest_usual_gap);
	if ((flags & OP_CONTEXT_MASK) == OP_CONTEXT_SOFTIRQ)
		watch->softirq_ns += ran;
	else
		watch->softirq_ns = 0;
	watch_irqs(watch, flags & OP_SAMPLE_IRQS_OFF, now - gap, ran, now);
	watch_scheduling(watch, in_kernel, ran, gap - ran, now);
}

void op_stalls_start(u32 period, bool ticks_in_idle)
{
	int cpu;

	/* A timer slows down if samples are costly. A counter's long gaps are idle time. */
	longest_usual_gap = ticks_in_idle ? NSEC_PER_SEC : period;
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
