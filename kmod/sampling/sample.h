/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SAMPLE_H
#define OP_SAMPLE_H

#include <linux/ptrace.h>
#include <oprofile/fields.h>

#include "kmod/base/settings.h"
#include "kmod/stream/record.h"

enum op_trigger {
	OP_FROM_INTERRUPT, /* an IRQ or NMI, whose registers are those of the interrupted code */
	OP_FROM_PACER, /* the same, on the CPU that paces nmi-timer */
	OP_FROM_HOST_COUNTER, /* the same, from a counter that stands still while a guest runs */
	/* From here on, no interrupt is involved. */
	OP_FROM_CODE, /* a tracepoint or software event, in the context that caused it */
	OP_FROM_ENTRY, /* a kprobe on the first instruction of a function */
	OP_FROM_PROBE, /* one of our own probes, in the scheduler or in a lock */
};

/*
 * Looks up the target process, if there is one. Returns 0, or -ESRCH through op_fail(). Context of
 * these three: process, under op_session_mutex, while no sampler runs.
 */
int op_sample_init(const struct op_settings *settings);
/* Sets how many callers a sample gets. */
void op_sample_set_depth(unsigned int depth);
/* Drops the reference to the target process. */
void op_sample_deinit(void);
enum op_context op_sample(struct pt_regs *regs, unsigned int counter, enum op_trigger trigger,
			  u64 now);
/* The same for a tracepoint, whose @fields go after the frames. */
void op_sample_with_fields(struct pt_regs *regs, unsigned int counter,
			   const struct op_sample_fields *fields, u64 now);
/* Returns the context of the code that a sampler has interrupted. Context: that interrupt. */
enum op_context op_interrupted_context(struct pt_regs *regs);

/* Context of all below: any, without preemption. They are for probes, and write no ring. */

enum op_context op_current_context(void);
/* Returns whether @task is the target process, or descends from it. */
bool op_task_is_target(struct task_struct *task);
/* Makes @record a sample without a task and without frames. Context: any. */
void op_sample_begin(struct op_sample_record *record, unsigned int flags, u64 now);
/* Gives @record its task. */
void op_sample_task(struct op_sample_record *record, struct task_struct *task);
/* These two need room for OP_RECORD_MAX_WORDS. This adds the stack of the interrupted task. */
void op_sample_sleeper(struct op_sample_record *record, struct pt_regs *regs);
/*
 * Describes the caller of a probe. An interrupt gets no task, and no user stack. Without @regs,
 * there is no stack.
 */
void op_sample_caller(struct op_sample_record *record, struct pt_regs *regs, u64 now);

/* Is told of each sample of kernel code, before and after its stack is taken. Context: NMI. */
struct op_sample_observer {
	void (*begin)(enum op_context context);
	/* This CPU's tick before the sample was at @since. */
	void (*end)(const struct op_sample_record *sample, u64 since);
};

/* @observer may be NULL. Context: process, while no sampler runs. */
void op_sample_set_observer(const struct op_sample_observer *observer);

#endif
