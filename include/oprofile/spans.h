/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The records of calls and of deferred work. docs/stream.md describes them.
 *
 * A span is a stretch of one thread's time, or of one CPU's in an interrupt or the idle loop.
 */
#ifndef OPROFILE_SPANS_H
#define OPROFILE_SPANS_H

#include <linux/ioctl.h>
#include <oprofile/records.h>

#define OP_MAX_SYSCALLS 1024
#define OP_MAX_PROBES 128

/* What a span is of. A system call adds its own number to the first or the second of these. */
enum op_span_number {
	OP_SPAN_SYSCALL = 0,
	OP_SPAN_SYSCALL32 = OP_MAX_SYSCALLS,
	OP_SPAN_FUNCTION = 2 * OP_MAX_SYSCALLS, /* the probes follow in their order */
	OP_NR_CALL_NUMBERS = OP_SPAN_FUNCTION + OP_MAX_PROBES,
	OP_SPAN_WORK = OP_NR_CALL_NUMBERS,
	OP_SPAN_TIMER,
	OP_SPAN_BLOCK, /* the completion of a block request */
	OP_NR_SPAN_NUMBERS
};

/* This stands for all system calls whose numbers are not below it. */
#define OP_ODD_SYSCALL (OP_MAX_SYSCALLS - 1)

enum op_span_outcome {
	OP_SPAN_RETURNED,
	OP_SPAN_UNFINISHED, /* sampling stopped first, or the thread ended */
	OP_SPAN_MISSED, /* it was not timed */
	OP_NR_SPAN_OUTCOMES
};

/*
 * A struct op_sample_record without frames follows, with the task and the time of the end. For
 * deferred work, a second one has its requester if that is known. The header's size includes them.
 *
 * A span is sent if it took 1 ms or more, if a sample or a kept wait lay in it, or if it is among
 * the slowest.
 */
struct op_span_record {
	struct op_record_header header;
	__u16 number; /* enum op_span_number */
	__u8 outcome; /* enum op_span_outcome */
	__u8 has_requester;
	__u64 ns;
};

/* Calls of one class of length. Every call is in just one such record, even if it has a span. */
struct op_calls_record {
	struct op_record_header header;
	__u16 number; /* enum op_span_number */
	__u8 outcome; /* enum op_span_outcome */
	__u8 flags; /* enum op_context and OP_SAMPLE_TARGET */
	char comm[OP_COMM_SIZE];
	__u64 cgroup;
	__u64 count;
	__u64 ns; /* their sum; 0 unless they have returned */
	__u64 longest;
};

/* Each doubling of a length has so many classes, of equal width. */
#define OP_CLASS_BITS 4
#define OP_CLASSES_IN_OCTAVE (1U << OP_CLASS_BITS)

static inline unsigned int op_length_class(__u64 ns)
{
	unsigned int shift = 63 - OP_CLASS_BITS - __builtin_clzll(ns | OP_CLASSES_IN_OCTAVE);

	return shift * OP_CLASSES_IN_OCTAVE + (unsigned int)(ns >> shift);
}

/* Returns the shortest length in a class. */
static inline __u64 op_class_start(unsigned int number)
{
	unsigned int octave = number / OP_CLASSES_IN_OCTAVE, shift = octave - !!octave;

	return (__u64)(number - shift * OP_CLASSES_IN_OCTAVE) << shift;
}

/* Asks to time one more function. It gets the next number from OP_SPAN_FUNCTION on. */
struct op_function_probe {
	__u64 address; /* of its start; or 0, to go by its name */
	__u32 at_once; /* how many calls can be under way */
	__u32 reserved;
	char name[512];
};

/*
 * These two add probes, which stay until the buffer is closed. The file "calls" must have held 1 at
 * the open, and sampling must not be running. The file "last_error" has the cause of a refusal.
 */
#define OP_IOC_TIME_SYSCALLS _IO('o', 0xcb)
#define OP_IOC_TIME_FUNCTION _IOW('o', 0xcc, struct op_function_probe)
/* Puts the counts of all calls that have returned so far into the stream, as a stop does. */
#define OP_IOC_FLUSH_CALLS _IO('o', 0xcd)

#endif
