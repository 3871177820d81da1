// SPDX-License-Identifier: GPL-2.0-or-later
/* The one entry point of all samplers. */
#include <linux/hardirq.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>

#include "cpu_buffer.h"
#include "mapping.h"
#include "modules.h"
#include "sample.h"
#include "session.h"
#include "stream.h"
#include "unwind.h"

#define MAX_GENERATIONS 64

/* Written only while no sampler runs. */
static struct {
	struct pid *target;
	bool target_only;
	bool extended;
	unsigned int depth;
} config __read_mostly;

int op_sample_init(const struct op_settings *settings)
{
	config.extended = settings->stream_version > 0;
	config.target_only = settings->target_pid && settings->target_only;
	if (!settings->target_pid)
		return 0;
	if (settings->target_pid <= PID_MAX_LIMIT)
		config.target = find_get_pid(settings->target_pid);
	if (!config.target)
		return op_session_fail(-ESRCH, "there is no process %lu", settings->target_pid);
	return 0;
}

void op_sample_deinit(void)
{
	put_pid(config.target);
	config.target = NULL;
}

void op_sample_set_depth(unsigned int depth)
{
	config.depth = depth;
}

/* Context: NMI. */
static bool current_is_target(void)
{
	struct task_struct *task = current;
	int generation;

	/* Once a task is reaped, its parent pointer is no longer kept valid. */
	if (!config.target || !pid_alive(task))
		return false;
	for (generation = 0; task->pid && generation < MAX_GENERATIONS; generation++) {
		if (task_tgid(task) == config.target)
			return true;
		task = rcu_dereference_sched(task->real_parent);
	}
	return false;
}

/* Context: NMI. */
static enum op_context sampled_context(enum op_origin origin)
{
	/* The sampling interrupt, NMI or not, has added one level of its own. */
	if (hardirq_count() > (origin == OP_FROM_CODE ? 0 : HARDIRQ_OFFSET))
		return OP_CONTEXT_HARDIRQ;
	if (in_serving_softirq())
		return OP_CONTEXT_SOFTIRQ;
	return is_idle_task(current) ? OP_CONTEXT_IDLE : OP_CONTEXT_TASK;
}

/* Context: NMI. */
static enum op_mmap_locking choose_locking(struct pt_regs *regs, enum op_origin origin)
{
	bool irqs_off = origin == OP_FROM_CODE ? irqs_disabled() : op_regs_irqs_off(regs);

	/* A late unlock is an interrupt, whose tracepoints would ask for the next one for ever. */
	if (origin == OP_FROM_CODE && in_hardirq())
		return OP_NEVER_LOCK;
	return irqs_off || in_nmi() ? OP_UNLOCK_LATER : OP_UNLOCK_AT_ONCE;
}

/* Context: NMI. Returns false if the sample cannot be sent. */
static bool capture_frames(struct op_scratch *scratch, struct pt_regs *regs, enum op_origin origin)
{
	struct op_record *record = (struct op_record *)scratch->record;
	struct op_mappings *mappings = &scratch->mappings;
	struct pt_regs *user_regs = regs;

	record->nr_kernel = 0;
	record->nr_user = 0;
	if (!user_mode(regs))
		user_regs = op_unwind_kernel(record, regs, config.depth + 1);

	record->executable = OP_COOKIE_NONE;
	if (!op_mappings_begin(mappings, &scratch->known_mappings, choose_locking(regs, origin),
			       config.extended, &record->executable)) {
		if (!record->nr_kernel)
			op_stat_count(OP_STAT_NO_MM);
		return record->nr_kernel;
	}

	/* During exec the registers and the address space belong to different programs. */
	if (user_regs && !current->in_execve)
		op_unwind_user(record, user_regs, mappings, config.depth + 1);
	op_mappings_end(mappings);
	return record->nr_kernel || record->nr_user;
}

/* Context: NMI. */
static void push(struct op_cpu_buffer *buffer, const struct op_record *record)
{
	unsigned int words = op_record_words(record);
	void *slot = op_ring_reserve(&buffer->ring, words);

	if (likely(slot))
		memcpy(slot, record, words * sizeof(u64));
	else
		local_inc(&buffer->stats[OP_STAT_OVERFLOW]);
	op_ring_commit(&buffer->ring);
	if (unlikely(op_ring_used(&buffer->ring) >= buffer->drain_level))
		op_stream_request_drain();
}

/* Context: NMI. */
static void take_sample(struct op_cpu_buffer *buffer, struct pt_regs *regs, unsigned int counter,
			unsigned int flags, enum op_origin origin, u64 now)
{
	unsigned int level = buffer->nesting;
	struct op_record *record;

	local_inc(&buffer->stats[OP_STAT_RECEIVED]);
	if (unlikely(!regs || instruction_pointer(regs) == OP_ESCAPE || level >= OP_MAX_NESTING)) {
		local_inc(&buffer->stats[OP_STAT_INVALID]);
		return;
	}
	/* A sample that interrupts this one restores the level before we go on. */
	WRITE_ONCE(buffer->nesting, level + 1);
	barrier();

	record = (struct op_record *)buffer->scratch[level].record;
	record->counter = counter;
	record->flags = flags | (config.depth ? OP_RECORD_TRACED : 0);
	record->epoch = op_modules_epoch();
	record->tid = current->pid;
	record->tgid = current->tgid;
	record->time = now;
	BUILD_BUG_ON(sizeof(record->comm) > sizeof(current->comm));
	memcpy(record->comm, current->comm, sizeof(record->comm));
	if (likely(capture_frames(&buffer->scratch[level], regs, origin)))
		push(buffer, record);
	else
		local_inc(&buffer->stats[OP_STAT_INVALID]);

	barrier();
	WRITE_ONCE(buffer->nesting, level);
}

/**
 * op_sample() - record one sample of this CPU
 * @regs: registers of the sampled code
 * @counter: number of the event
 * @origin: how the sampler got here
 * @now: CLOCK_MONOTONIC
 *
 * Context: NMI, or any other without preemption. Waits for no lock, allocates nothing and wakes
 * nobody directly.
 *
 * Return: the context of the sampled code.
 */
enum op_context op_sample(struct pt_regs *regs, unsigned int counter, enum op_origin origin,
			  u64 now)
{
	struct op_cpu_buffer *buffer = this_cpu_ptr(&op_cpu_buffers);
	enum op_context context = sampled_context(origin);
	unsigned int flags = context;

	local_inc(&buffer->interrupts[counter]);
	if (current_is_target())
		flags |= OP_SAMPLE_TARGET;
	else if (config.target_only)
		return context;
	/* Perf itself may turn interrupts off around a software event, so that cannot tell. */
	if (origin != OP_FROM_CODE && regs && op_regs_irqs_off(regs) && context != OP_CONTEXT_IDLE)
		flags |= OP_SAMPLE_IRQS_OFF;
	if (origin == OP_FROM_PACER)
		flags |= OP_SAMPLE_PACER;
	take_sample(buffer, regs, counter, flags, origin, now);
	return context;
}
