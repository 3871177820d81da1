// SPDX-License-Identifier: GPL-2.0-or-later
/* The one entry point of all samplers. It writes each record straight into the CPU's ring. */
#include <linux/hardirq.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>

#include "kmod/base/compat.h"
#include "kmod/base/last_error.h"
#include "kmod/base/task_cgroup.h"
#include "kmod/flight/digest.h"
#include "kmod/images/mapping.h"
#include "kmod/images/modules.h"
#include "kmod/sampling/sample.h"
#include "kmod/sampling/stalls.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/stream/stream.h"
#include "kmod/unwind/unwind.h"
#include "kmod/unwind/unwind_user.h"

#define MAX_GENERATIONS 64

/* Written only while no sampler runs. */
static struct {
	const struct op_sample_observer *observer;
	struct pid *target;
	u64 target_cgroup;
	unsigned int max_frames;
	unsigned int room; /* the most words that a sample can take */
	unsigned int flags; /* those that all samples have */
	bool target_only;
	bool stalls;
} config __read_mostly;

/* The highest ID that a sample has had. A race only costs a needless wake-up. */
static u64 newest_cgroup __read_mostly;

int op_sample_init(const struct op_settings *settings)
{
	config.target_cgroup = settings->target_cgroup;
	config.target_only = op_settings_want_only_targets(settings);
	config.stalls = op_settings_want_stalls(settings);
	op_sample_set_depth(0);
	newest_cgroup = 0;
	if (!settings->target_pid)
		return 0;
	if (settings->target_pid <= PID_MAX_LIMIT)
		config.target = find_get_pid(settings->target_pid);
	if (!config.target)
		return op_fail(-ESRCH, "there is no process %lu", settings->target_pid);
	return 0;
}

void op_sample_set_observer(const struct op_sample_observer *observer)
{
	config.observer = observer;
}

void op_sample_set_depth(unsigned int depth)
{
	config.max_frames = depth + 1;
	config.room = depth ? OP_RECORD_MAX_WORDS : OP_RECORD_HEADER_WORDS + 2;
	config.flags = depth ? OP_SAMPLE_TRACED : 0;
}

void op_sample_deinit(void)
{
	put_pid(config.target);
	config.target = NULL;
}

/* Context: NMI. */
static __always_inline bool is_target(struct task_struct *task)
{
	int generation;

	if (config.target_cgroup)
		return op_task_is_below(task, config.target_cgroup);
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

bool op_task_is_target(struct task_struct *task)
{
	return is_target(task);
}

/* The reader has to find the path of a new cgroup before that is removed. Context: NMI. */
static __always_inline u64 cgroup_of(struct task_struct *task)
{
	u64 id = op_task_cgroup_id(task);

	if (unlikely(id > READ_ONCE(newest_cgroup)) && op_stream_hurry_reader())
		WRITE_ONCE(newest_cgroup, id);
	return id;
}

/* Returns how many levels the sampling interrupt has added to hardirq_count(). Context: NMI. */
static unsigned int own_hardirq_levels(struct pt_regs *regs, enum op_trigger trigger)
{
	if (trigger >= OP_FROM_CODE)
		return 0;
	/* Where interrupts were on, a pseudo-NMI is entered as an interrupt first. */
	if (IS_ENABLED(CONFIG_ARM64_PSEUDO_NMI) && in_nmi() && regs && !op_regs_irqs_off(regs))
		return 2;
	return 1;
}

/* Context: NMI. */
static enum op_context sampled_context(struct pt_regs *regs, enum op_trigger trigger)
{
	if (hardirq_count() > own_hardirq_levels(regs, trigger) * HARDIRQ_OFFSET)
		return OP_CONTEXT_HARDIRQ;
	if (in_serving_softirq())
		return OP_CONTEXT_SOFTIRQ;
	return is_idle_task(current) ? OP_CONTEXT_IDLE : OP_CONTEXT_TASK;
}

enum op_context op_interrupted_context(struct pt_regs *regs)
{
	return sampled_context(regs, OP_FROM_INTERRUPT);
}

enum op_context op_current_context(void)
{
	return sampled_context(NULL, OP_FROM_PROBE);
}

/* Context: NMI. Returns the words that the frames take, which is 0 for user code without an mm. */
static __always_inline unsigned int capture_frames(struct op_sample_record *record,
						   struct op_mappings *mappings,
						   struct pt_regs *regs, enum op_trigger trigger,
						   unsigned int max_frames)
{
	mappings->interrupted = trigger < OP_FROM_CODE ? regs : NULL;
	mappings->from_code = trigger == OP_FROM_CODE || trigger == OP_FROM_ENTRY;
	record->nr_kernel = 0;
	if (unlikely(trigger == OP_FROM_ENTRY))
		regs = op_unwind_from_entry(record, regs, max_frames);
	else if (!user_mode(regs))
		regs = op_unwind_kernel(record, regs, max_frames);
	return op_unwind_user(record, regs, mappings, max_frames);
}

/* A sample needs one frame. Returns the words that it takes. Context: NMI. */
static noinline unsigned int add_unknown_frame(struct op_sample_record *record)
{
	op_stat_count(OP_STAT_NO_MM);
	record->nr_groups = 1;
	record->frames[0] = OP_GROUP_WORD(OP_COOKIE_INVALID, 1);
	record->frames[1] = 0;
	return 2;
}

/* Context: NMI. */
static __always_inline void describe_task(struct op_sample_record *record, struct task_struct *task)
{
	record->tid = task->pid;
	record->tgid = task->tgid;
	record->cgroup = cgroup_of(task);
	BUILD_BUG_ON(sizeof(record->comm) > sizeof(task->comm));
	memcpy(record->comm, task->comm, sizeof(record->comm));
}

/* Sets the size of a record that has @room in the ring, and uses @words. Context: NMI. */
static __always_inline void trim(struct op_ring *ring, struct op_sample_record *record,
				 unsigned int words, unsigned int room)
{
	if (words < room && unlikely(!op_ring_give_back(ring, record, room, room - words))) {
		/* These words may never have been written, and the reader will get them. */
		memset64((u64 *)record + words, 0, room - words);
		words = room;
	}
	record->header = (struct op_record_header){ OP_RECORD_SAMPLE, words * sizeof(u64) };
}

/* Writes the record straight into the ring, in room for the longest stack. Context: NMI. */
static __always_inline const struct op_sample_record *
write_sample(struct op_cpu_buffer *buffer, struct pt_regs *regs, unsigned int counter,
	     unsigned int flags, enum op_trigger trigger, const struct op_sample_fields *fields,
	     u64 now)
{
	unsigned int words, field_words = fields ? sizeof(*fields) / sizeof(u64) : 0;
	struct op_sample_record *record = op_ring_reserve(&buffer->ring, config.room + field_words);

	if (unlikely(!record)) {
		local_inc(&buffer->stats[OP_STAT_OVERFLOW]);
		if (config.observer && !user_mode(regs))
			local_inc(&buffer->stats[OP_STAT_WAIT_OVERFLOW]);
		return NULL;
	}
	record->counter = counter;
	record->flags = flags | config.flags;
	record->time = now;
	record->cpu = smp_processor_id();
	record->epoch = op_modules_epoch();
	describe_task(record, current);
	words = capture_frames(record, &buffer->scratch[buffer->nesting - 1], regs, trigger,
			       config.max_frames);
	if (unlikely(!words))
		words = add_unknown_frame(record);
	if (fields)
		memcpy(&record->frames[words], fields, sizeof(*fields));
	trim(&buffer->ring, record, OP_RECORD_HEADER_WORDS + words + field_words,
	     config.room + field_words);
	if (unlikely(config.observer) && record->nr_kernel && !(record->flags & OP_SAMPLE_GUEST))
		config.observer->end(record, buffer->last_tick + buffer->halted_ns);
	return record;
}

/*
 * Takes the next level of scratch space, and returns whether there is one.
 *
 * A sample that interrupts this one restores the level before we go on. The barriers here and in
 * the next function keep all use of the space between the two stores to the level. Without them, an
 * interrupting sample on this CPU could pick the same space.
 */
static __always_inline bool enter_level(struct op_cpu_buffer *buffer)
{
	if (unlikely(buffer->nesting >= OP_MAX_NESTING))
		return false;
	WRITE_ONCE(buffer->nesting, buffer->nesting + 1);
	barrier();
	return true;
}

static __always_inline void leave_level(struct op_cpu_buffer *buffer)
{
	barrier();
	WRITE_ONCE(buffer->nesting, buffer->nesting - 1);
}

/* Returns the sample in its ring, or NULL if it was lost. Context: NMI. */
static __always_inline const struct op_sample_record *
take_sample(struct op_cpu_buffer *buffer, struct pt_regs *regs, unsigned int counter,
	    unsigned int flags, enum op_trigger trigger, const struct op_sample_fields *fields,
	    u64 now)
{
	const struct op_sample_record *record;

	local_inc(&buffer->stats[OP_STAT_RECEIVED]);
	if (unlikely(!op_cpu_buffer_is_ready(buffer))) {
		local_inc(&buffer->stats[OP_STAT_OVERFLOW]);
		return NULL;
	}
	if (unlikely(!regs || instruction_pointer(regs) == OP_ESCAPE || !enter_level(buffer))) {
		local_inc(&buffer->stats[OP_STAT_INVALID]);
		return NULL;
	}
	if (unlikely(config.observer) && !user_mode(regs))
		config.observer->begin(flags & OP_CONTEXT_MASK);
	record = write_sample(buffer, regs, counter, flags, trigger, fields, now);
	op_ring_commit(&buffer->ring);
	leave_level(buffer);
	if (unlikely(op_ring_used(&buffer->ring) >= buffer->drain_level))
		op_stream_request_drain();
	return record;
}

/* Returns the context of the sampled code, and its OP_SAMPLE_* flags. Context: NMI. */
static __always_inline unsigned int describe_sampled(struct pt_regs *regs, enum op_trigger trigger)
{
	unsigned int flags;

	/* Perf may turn interrupts off around a software event, so its registers prove nothing. */
	if (unlikely(trigger >= OP_FROM_CODE || !regs))
		return sampled_context(regs, trigger);
	flags = op_interrupted_context(regs);
	/* An interrupt makes a guest exit, and is then taken in KVM while PF_VCPU is still set. */
	if (unlikely(current->flags & PF_VCPU) && flags == OP_CONTEXT_TASK &&
	    trigger != OP_FROM_HOST_COUNTER)
		flags |= OP_SAMPLE_GUEST;
	else if (unlikely(op_regs_irqs_off(regs)) && flags != OP_CONTEXT_IDLE)
		flags |= OP_SAMPLE_IRQS_OFF;
	return flags | (trigger == OP_FROM_PACER ? OP_SAMPLE_PACER : 0);
}

/* Context: NMI. */
static __always_inline enum op_context sample(struct pt_regs *regs, unsigned int counter,
					      enum op_trigger trigger,
					      const struct op_sample_fields *fields, u64 now)
{
	struct op_cpu_buffer *buffer = this_cpu_ptr(&op_cpu_buffers);
	unsigned int flags = describe_sampled(regs, trigger);
	const struct op_sample_record *record = NULL;

	local_inc(&buffer->interrupts[counter]);
	if (is_target(current))
		flags |= OP_SAMPLE_TARGET;
	if ((flags & OP_SAMPLE_TARGET) || !config.target_only)
		record = take_sample(buffer, regs, counter, flags, trigger, fields, now);
	if (config.stalls && regs) {
		struct op_tick tick = { regs, record, flags };

		op_stalls_tick(&tick, buffer->last_tick, buffer->halted_ns, now);
		if (op_black_box_is_due(now))
			op_digest_tick(&tick, now);
	}
	buffer->last_tick = now;
	buffer->halted_ns = 0;
	return flags & OP_CONTEXT_MASK;
}

/**
 * op_sample() - record one sample of this CPU
 * @regs: registers of the sampled code
 * @counter: number of the event
 * @trigger: how the sampler got here
 * @now: CLOCK_MONOTONIC
 *
 * Context: NMI, or any other without preemption. Waits for no lock, allocates nothing and wakes
 * nobody directly.
 *
 * Return: the context of the sampled code.
 */
enum op_context op_sample(struct pt_regs *regs, unsigned int counter, enum op_trigger trigger,
			  u64 now)
{
	return sample(regs, counter, trigger, NULL, now);
}

void op_sample_with_fields(struct pt_regs *regs, unsigned int counter,
			   const struct op_sample_fields *fields, u64 now)
{
	sample(regs, counter, OP_FROM_CODE, fields, now);
}

void op_sample_begin(struct op_sample_record *record, unsigned int flags, u64 now)
{
	*record = (struct op_sample_record){
		.header = OP_RECORD_HEADER(OP_RECORD_SAMPLE, *record),
		.flags = flags | OP_SAMPLE_TRACED,
		.time = now,
		.cpu = raw_smp_processor_id(),
		.epoch = op_modules_epoch(),
	};
}

/* Adds the whole stack, whatever depth the samples have. Context: without preemption. */
static void add_stack(struct op_sample_record *record, struct pt_regs *regs,
		      enum op_trigger trigger)
{
	struct op_cpu_buffer *buffer = this_cpu_ptr(&op_cpu_buffers);
	unsigned int words;

	if (!op_cpu_buffer_is_ready(buffer) || !enter_level(buffer))
		return;
	if ((record->flags & OP_CONTEXT_MASK) == OP_CONTEXT_TASK) {
		words = capture_frames(record, &buffer->scratch[buffer->nesting - 1], regs, trigger,
				       OP_MAX_DEPTH + 1);
	} else {
		op_unwind_interrupt(record, regs);
		words = record->nr_kernel;
	}
	record->header.size += words * sizeof(u64);
	leave_level(buffer);
}

void op_sample_task(struct op_sample_record *record, struct task_struct *task)
{
	record->flags |= is_target(task) ? OP_SAMPLE_TARGET : 0;
	describe_task(record, task);
}

void op_sample_sleeper(struct op_sample_record *record, struct pt_regs *regs)
{
	add_stack(record, regs, OP_FROM_INTERRUPT);
}

void op_sample_caller(struct op_sample_record *record, struct pt_regs *regs, u64 now)
{
	enum op_context context = op_current_context();

	op_sample_begin(record, context, now);
	if (context == OP_CONTEXT_TASK)
		op_sample_task(record, current);
	if (regs)
		add_stack(record, regs, OP_FROM_PROBE);
}
