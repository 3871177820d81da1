// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Whether a wait is kept is known only when it ends. A task that resumes still has the stack that
 * it slept with, so that is when the stack is taken. An irq_work does it, which runs as soon as the
 * scheduler has dropped its lock and turned interrupts on.
 */
#include <linux/irq_work.h>
#include <linux/pid_namespace.h>

#include "kmod/base/compat.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/record_push.h"
#include "kmod/unwind/unwind_task.h"
#include "kmod/waits/wait_record.h"
#include "kmod/waits/wakers.h"

struct stack {
	union {
		struct op_sample_record record;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

/* A wait whose record is being put together. */
struct wait {
	struct op_wait_record record;
	u16 waker; /* or 0 */
	struct stack sleeper;
};

/* A wait whose task is about to run on this CPU. Used only with interrupts off. */
struct resumption {
	struct irq_work work;
	struct task_struct *task; /* NULL if there is none */
	unsigned long sp; /* at which it was switched out */
	struct wait wait;
};

static struct resumption __percpu *resumptions;

/* Moves the kept sleep and its waker from @thread to @wait, whose stack is left empty. */
static void begin_wait(struct wait *wait, struct op_thread *thread, struct op_wait_part queued,
		       u64 now)
{
	wait->record = (struct op_wait_record){
		.header = OP_RECORD_HEADER(OP_RECORD_WAIT, wait->record),
		.state = thread->slept_as,
		.has_waker = !!thread->waker,
		.sleep = thread->sleep,
		.queued = queued,
	};
	wait->waker = thread->waker;
	thread->sleep = (struct op_wait_part){};
	thread->waker = 0;
	op_thread_describe(thread, &wait->sleeper.record, now);
}

/* Without a @ring, it goes to this CPU's. Context: without preemption. */
static void write_wait(struct wait *wait, struct op_ring *ring)
{
	const struct op_record_header *parts[] = {
		&wait->record.header, &wait->sleeper.record.header,
		wait->waker ? &op_waker_stack(wait->waker)->header : NULL, NULL
	};

	if (ring)
		op_record_push(ring, parts);
	else
		op_record_push_here(parts);
	if (wait->waker)
		op_waker_put(wait->waker);
}

/* If the interrupt is late and the task has moved on, the wait gets no stack. Context: hardirq. */
static void on_resume(struct irq_work *work)
{
	struct resumption *resumption = container_of(work, struct resumption, work);
	struct pt_regs *regs;

	if (!resumption->task)
		return;
	regs = resumption->task == current ? op_interrupted_regs_near(resumption->sp) : NULL;
	if (regs)
		op_sample_sleeper(&resumption->wait.sleeper.record, regs);
	write_wait(&resumption->wait, NULL);
	resumption->task = NULL;
}

void op_wait_record_on_resume(struct op_thread *thread, struct task_struct *next,
			      struct op_wait_part queued, u64 now)
{
	struct resumption *resumption = this_cpu_ptr(resumptions);

	if (unlikely(resumption->task))
		write_wait(&resumption->wait, NULL);
	begin_wait(&resumption->wait, thread, queued, now);
	thread->observed_at = now;
	resumption->task = next;
	resumption->sp = op_saved_sp(next);
	irq_work_queue(&resumption->work);
}

static void describe_totals(struct op_thread_record *record, const struct op_thread *thread)
{
	*record = (struct op_thread_record){
		.header = OP_RECORD_HEADER(OP_RECORD_THREAD, *record),
		.flags = thread->is_target ? OP_SAMPLE_TARGET : 0,
		.tid = thread->tid,
		.tgid = thread->tgid,
		.cgroup = thread->cgroup,
	};
	memcpy(record->comm, thread->comm, sizeof(record->comm));
	memcpy(record->ns, thread->ns, sizeof(record->ns));
}

void op_wait_record_exit(const struct op_thread *thread)
{
	struct op_thread_record totals;
	const struct op_record_header *parts[] = { &totals.header, NULL };

	describe_totals(&totals, thread);
	op_record_push_here(parts);
}

struct task_struct *op_thread_task(const struct op_thread *thread)
{
	return pid_task(find_pid_ns(READ_ONCE(thread->tid), &init_pid_ns), PIDTYPE_PID);
}

static void take_sleeping_stack(const struct op_thread *thread, const struct task_struct *key,
				struct op_sample_record *record)
{
	struct task_struct *task;

	rcu_read_lock();
	task = op_thread_task(thread);
	if (task && task == key)
		op_unwind_if_unmoved(record, task, thread->switches);
	rcu_read_unlock();
}

void op_wait_record_last_totals(struct op_thread *thread, u64 end)
{
	struct op_thread_record totals;
	const struct op_record_header *parts[] = { &totals.header, NULL };

	describe_totals(&totals, thread);
	totals.ns[thread->state] += op_thread_elapsed(thread, end);
	preempt_disable();
	op_record_push(&op_closing_ring, parts);
	preempt_enable();
}

void op_wait_record_unfinished(struct op_thread *thread, const struct task_struct *key, u64 end,
			       struct op_ring *ring)
{
	static struct wait wait; /* too big for the stack */
	u64 ns = op_thread_elapsed(thread, end);
	struct op_wait_part part = { ns, ns }, queued = {};

	if (thread->state == OP_STATE_RUNNING)
		return;
	if (thread->state == OP_STATE_RUNNABLE) {
		queued = part;
	} else {
		thread->slept_as = thread->state;
		thread->sleep = part;
	}
	begin_wait(&wait, thread, queued, end);
	wait.record.is_unfinished = true;
	take_sleeping_stack(thread, key, &wait.sleeper.record);
	preempt_disable();
	write_wait(&wait, ring);
	preempt_enable();
}

unsigned long op_wait_records_bytes(void)
{
	return op_wakers_bytes() + num_possible_cpus() * sizeof(struct resumption);
}

int op_wait_records_init(void)
{
	int cpu;

	resumptions = alloc_percpu(struct resumption);
	if (op_wakers_init() || !resumptions) {
		op_wait_records_deinit();
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		per_cpu_ptr(resumptions, cpu)->work = IRQ_WORK_INIT_HARD(on_resume);
	return 0;
}

void op_wait_records_deinit(void)
{
	op_wakers_deinit();
	free_percpu(resumptions);
}

void op_wait_records_sync(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(resumptions, cpu)->work);
}
