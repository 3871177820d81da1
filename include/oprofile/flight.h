/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a flight recorder asks of the module while sampling goes on. These ioctls give EINVAL unless
 * the file "keep" held 1 when the buffer was opened.
 */
#ifndef OPROFILE_FLIGHT_H
#define OPROFILE_FLIGHT_H

#include <linux/ioctl.h>
#include <oprofile/records.h>

#define OP_MAX_CENSUS_BYTES (4 << 20)

/*
 * Asks for records of all stalls, waits and waits for locks that are under way. Each comes again in
 * the stream when it ends.
 */
struct op_census_query {
	__u64 records; /* in: the address of OP_MAX_CENSUS_BYTES */
	__u64 size; /* out */
	__u64 time; /* out: the moment up to which they count */
};

enum op_overdue_kind {
	OP_OVERDUE_STALL,
	OP_OVERDUE_WAIT, /* of a blocked task, other than the caller's own threads */
};

/* Of all that have been under way for @min_ns, this asks for the one that began last. */
struct op_overdue_query {
	__u64 kind; /* in */
	__u64 min_ns; /* in */
	__u64 start; /* 0 if there is none */
	__u64 ns;
	__u64 who; /* the CPU, or the task's ID */
	char comm[OP_COMM_SIZE];
};

/* The offsets in struct module of an address, and of a size of 32 bits. */
struct op_crash_area {
	__u32 base;
	__u32 size;
};

/* The addresses of three words and one pointer. */
struct op_crash_ring {
	__u64 words; /* points to the ring, or is 0 */
	__u64 published; /* the position behind the last record */
	__u64 lost;
	__u64 lost_and_told;
};

/* It lies in the kernel's memory, so that the reader of a crash dump needs no debug information. */
struct op_crash_index {
	__u64 key;
	__u64 epoch; /* the address of those 32 bits */
	__u64 own_module; /* its struct module */
	/* These are offsets in struct module. */
	__u32 list;
	__u32 self; /* of a pointer to the module */
	__u32 name;
	__u32 kallsyms;
	struct op_crash_area text;
	struct op_crash_area init_text;
	struct op_crash_area constants; /* they include the build ID's note */
	__u32 ring_words;
	__u32 nr_rings;
	struct op_crash_ring rings[];
};

/* Where the index is, and the random key that it has. */
struct op_crash_key {
	__u64 address;
	__u64 key;
};

#define OP_IOC_CENSUS _IOWR('o', 0xcf, struct op_census_query)
#define OP_IOC_OVERDUE _IOWR('o', 0xd0, struct op_overdue_query)
/* Gives the nanoseconds by which the clock of the kernel's log is ahead of CLOCK_MONOTONIC. */
#define OP_IOC_LOG_CLOCK _IOR('o', 0xd1, __s64)
#define OP_IOC_CRASH_KEY _IOR('o', 0xd2, struct op_crash_key)

#endif
