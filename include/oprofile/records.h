/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Version 2 of the stream that /dev/oprofile/buffer delivers. docs/stream.md describes it.
 *
 * It is a series of records, each with a type and a size. A reader must skip the types that it
 * does not know, and any bytes of a record beyond those that it knows.
 */
#ifndef OPROFILE_RECORDS_H
#define OPROFILE_RECORDS_H

#include <oprofile/stream.h>

/* Write this to the file stream_version to get records. */
#define OP_RECORDS_VERSION 2

enum op_record_type {
	OP_RECORD_SAMPLE = 1, /* struct op_sample_record */
	OP_RECORD_LOSS = 2, /* struct op_loss_record */
	OP_RECORD_IMAGE = 3, /* struct op_image_record */
	OP_RECORD_MODULE = 4, /* struct op_module_record */
	OP_RECORD_WAIT = 5, /* struct op_wait_record */
	OP_RECORD_THREAD = 6, /* struct op_thread_record */
	OP_RECORD_STALL = 8, /* struct op_stall_record */
	OP_RECORD_LOCK = 9, /* struct op_lock_record, in locks.h */
	OP_RECORD_SPAN = 10, /* struct op_span_record, in spans.h */
	OP_RECORD_CALL_COUNTS = 11, /* struct op_calls_record, in spans.h */
	OP_RECORD_ALLOCATION = 12, /* struct op_allocation_record, in memory.h */
	OP_RECORD_FREE = 13, /* struct op_free_record, in memory.h */
};

struct op_record_header {
	__u16 type;
	__u16 size; /* in bytes, with this header; a multiple of 8 */
};

/* A flag in addition to those of stream.h: stacks were on when the sample was taken. */
#define OP_SAMPLE_TRACED 0x80

/* A sample depends on no other record, so losing one cannot change the meaning of another. */
struct op_sample_record {
	struct op_record_header header;
	__u8 counter;
	__u8 flags; /* enum op_context and OP_SAMPLE_* */
	__u8 nr_kernel;
	__u8 nr_groups;
	__u64 time; /* CLOCK_MONOTONIC in nanoseconds */
	__u32 cpu;
	__u32 epoch; /* the number of module changes before the sample */
	__u32 tid;
	__u32 tgid;
	__u64 executable; /* the cookie of the task's executable */
	__u64 cgroup; /* the ID of its cgroup of version 2, or 0 if the kernel has none */
	char comm[OP_COMM_SIZE];
	/* Innermost first: nr_kernel addresses, and then nr_groups groups of user frames. */
	__u64 frames[];
};

/*
 * A group is one word with a cookie and a count, and then that many offsets in the cookie's file.
 * The word keeps the cookie's sign, which only OP_COOKIE_INVALID has.
 */
#define OP_GROUP_WORD(cookie, count) ((__u64)(cookie) << 8 | (count))
#define OP_GROUP_COOKIE(word) ((__u64)((__s64)(word) >> 8))
#define OP_GROUP_COUNT(word) ((unsigned int)(word) % 256)

/* Counts the samples that a CPU has lost since its last such record with this cause. */
struct op_loss_record {
	struct op_record_header header;
	__u16 cause; /* enum op_loss */
	__u16 cpu;
	__u64 samples;
};

/* OP_IOC_IMAGE can now identify this cookie. */
struct op_image_record {
	struct op_record_header header;
	__u32 tgid; /* of a process that has the file mapped */
	__u64 cookie;
	__u64 bias; /* an offset in the file plus this is its address there; 0 if not known */
};

/* OP_IOC_MODULE can now describe the module changes up to this epoch. */
struct op_module_record {
	struct op_record_header header;
	__u32 epoch;
};

/* Waits from this length on are always kept. Shorter ones may be sampled. */
#define OP_LONG_WAIT_NS 1000000

struct op_wait_part {
	__u64 ns;
	/*
	 * @ns, or a multiple of OP_LONG_WAIT_NS if it stands for others too. 0 if it is not kept.
	 */
	__u64 weight;
};

/*
 * A thread was off the CPU: perhaps asleep, and then on a run queue. A struct op_sample_record with
 * the thread and its stack follows, and then perhaps one for its waker. Both may have no frames.
 * The header's size includes them.
 */
struct op_wait_record {
	struct op_record_header header;
	__u8 state; /* enum op_state, of the sleep */
	__u8 has_waker;
	__u8 is_unfinished; /* sampling stopped first. The stack has only return addresses. */
	__u8 reserved;
	struct op_wait_part sleep;
	struct op_wait_part queued;
};

/* All the time of a thread from the start, or its birth, until its exit or the stop. */
struct op_thread_record {
	struct op_record_header header;
	__u32 flags; /* OP_SAMPLE_TARGET */
	__u32 tid;
	__u32 tgid;
	char comm[OP_COMM_SIZE];
	__u64 ns[OP_NR_STATES];
	__u64 cgroup; /* as of its last switch */
};

/* A CPU had interrupts off, or ran kernel code without scheduling. Its samples say where. */
struct op_stall_record {
	struct op_record_header header;
	__u16 irqs_off;
	__u16 cpu;
	__u64 start;
	__u64 ns;
	__u64 uncertainty_ns; /* of @ns */
	__u64 lost_ns; /* further time in which the CPU did not run, as when its host was busy */
};

#endif
