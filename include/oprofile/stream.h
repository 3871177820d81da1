/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What all versions of the stream from /dev/oprofile/buffer have in common, and the codes of
 * version 0, which is OProfile's. records.h has version 2. docs/stream.md describes both. Values
 * never change; new ones are added at the end.
 */
#ifndef OPROFILE_STREAM_H
#define OPROFILE_STREAM_H

#include <linux/types.h>

/* This word introduces a code. Any other word starts an (address, counter) pair. */
#define OP_ESCAPE (~0ULL)

enum op_code {
	OP_CODE_TASK = 1, /* thread ID, cookie of the executable */
	OP_CODE_CPU = 2, /* CPU number; starts a batch */
	OP_CODE_COOKIE = 3, /* cookie */
	OP_CODE_KERNEL_ENTER = 4,
	OP_CODE_KERNEL_EXIT = 5,
	OP_CODE_MODULE = 6,
	OP_CODE_TGID = 7, /* process ID */
	OP_CODE_TRACE_BEGIN = 8,
};

/* A cookie stands for one version of a file. Those below OP_COOKIE_FIRST_FILE are special. */
#define OP_COOKIE_NONE 0ULL /* a mapping without a file; the address is absolute */
#define OP_COOKIE_VDSO 1ULL
#define OP_COOKIE_VDSO32 2ULL
#define OP_COOKIE_FIRST_FILE 16ULL
/* The address could not be resolved. Readers of version 0 never get this cookie. */
#define OP_COOKIE_INVALID (~0ULL)

enum op_context {
	OP_CONTEXT_TASK,
	OP_CONTEXT_SOFTIRQ,
	OP_CONTEXT_HARDIRQ,
	OP_CONTEXT_IDLE,
	OP_NR_CONTEXTS
};

#define OP_CONTEXT_MASK 0x03
#define OP_SAMPLE_IRQS_OFF 0x04
#define OP_SAMPLE_PACER 0x08 /* taken by the timer of nmi-timer's pacer, not by an NMI */
#define OP_SAMPLE_CUT 0x10 /* the stack goes on beyond the last frame */
#define OP_SAMPLE_TARGET 0x20 /* the task descends from target_pid, or is in target_cgroup */
#define OP_SAMPLE_GUEST 0x40 /* a guest was running; the frames are those of its host's KVM */

enum op_loss {
	OP_LOSS_CPU_BUFFER, /* the CPU's ring was full */
	OP_LOSS_INVALID, /* no usable registers */
	/* These do not count samples. */
	OP_LOSS_WAIT_BUFFER, /* a record that is no sample found its ring full */
	OP_LOSS_THREAD_TABLE, /* a switch or wake-up of a thread that found no room in the table */
	OP_LOSS_WAKER_TABLE, /* a wait lacks its waker, as too many woken threads had not run yet */
	OP_LOSS_LOCK_TABLE, /* a wait for a lock found no room in the table */
	OP_LOSS_MEMORY_TABLE, /* a sample of memory found no room in the table, and was left out */
	OP_LOSS_ALLOCATION, /* a call of an allocator could not be probed */
	OP_LOSS_FREE, /* a sample of memory turned out to have been freed where no probe is */
	OP_NR_LOSSES
};

/* What a task is doing. */
enum op_state {
	OP_STATE_RUNNING,
	OP_STATE_RUNNABLE, /* it waits on a run queue */
	OP_STATE_ASLEEP,
	OP_STATE_BLOCKED, /* asleep, and no signal wakes it */
	OP_NR_STATES
};

#define OP_COMM_SIZE 16
#define OP_MAX_DEPTH 127 /* caller frames of one sample */
#define OP_MAX_COUNTERS 32
#define OP_CLASSIC_COUNTERS 8 /* those that have OProfile's numbered folders too */
#define OP_DEFAULT_FREQUENCY 1000
#define OP_MAX_FREQUENCY 100000
#define OP_MAX_SAMPLE_WORDS 672 /* the longest sample, with all the codes before it */
#define OP_MIN_BUFFER_SIZE 1024 /* words */
#define OP_MAX_BUFFER_SIZE (1 << 26)
#define OP_DEFAULT_CPU_BUFFER_SIZE 8192
#define OP_MAX_CPU_BUFFER_SIZE (1 << 22)

#endif
