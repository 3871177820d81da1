/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records about contended locks in version 2 of the stream. docs/stream.md describes them. */
#ifndef OPROFILE_LOCKS_H
#define OPROFILE_LOCKS_H

#include <oprofile/records.h>

enum op_lock_event {
	OP_LOCK_WAIT, /* a wait that began at @since has ended */
	OP_LOCK_WAKE, /* a sleeper is woken. The lock has had sleepers and no wake since @since. */
	OP_LOCK_RELEASE, /* the first contended release after a tick found a CPU spinning */
	OP_LOCK_TICK, /* a CPU sample in the kernel. The CPU's tick before it was at @since. */
	OP_NR_LOCK_EVENTS
};

/* The types up to OP_LOCK_RWLOCK_WRITE never sleep. */
enum op_lock_type {
	OP_LOCK_NONE,
	OP_LOCK_SPINLOCK,
	OP_LOCK_RWLOCK_READ,
	OP_LOCK_RWLOCK_WRITE,
	OP_LOCK_MUTEX,
	OP_LOCK_RWSEM_READ,
	OP_LOCK_RWSEM_WRITE,
	OP_LOCK_PERCPU_READ,
	OP_LOCK_PERCPU_WRITE,
	OP_LOCK_RT_MUTEX,
	OP_LOCK_SEMAPHORE,
	OP_NR_LOCK_TYPES
};

/* What is known about the memory that a lock lies in. */
enum op_lock_home {
	OP_LOCK_UNKNOWN_HOME,
	OP_LOCK_ASK_KALLSYMS, /* not known either, but this kernel has symbols for its data */
	OP_LOCK_MMAP_LOCK,
	OP_LOCK_SIGLOCK,
	OP_LOCK_ZONE_LOCK,
	OP_NR_LOCK_HOMES
};

/* A wait or wake is kept whatever its length. Others are kept only if they cover a point. */
#define OP_LOCK_WHOLE 0x01
/* The CPU of this tick is in a wait that the kernel's tracepoints show. */
#define OP_LOCK_TRACED 0x02
/* The code of this tick cannot be preempted, as no holder of a spinlock can. */
#define OP_LOCK_ATOMIC 0x04
/* The owner of this tick is the last reader that got an rwsem. It may have let go since. */
#define OP_LOCK_LAST_READER 0x08

/*
 * A struct op_sample_record with the time, the task and its stack follows. The header's size
 * includes it. A field that says nothing is 0.
 */
struct op_lock_record {
	struct op_record_header header;
	__u8 event; /* enum op_lock_event */
	__u8 type; /* enum op_lock_type: what the task waits for */
	__u8 home; /* enum op_lock_home */
	__u8 flags;
	/* In a tick without a type, this is the first argument of the running lock routine. */
	__u64 lock;
	__u64 since;
	__u64 woken; /* of a wait: when it was last woken */
	/* Only a tick has the rest. Tasks are addresses, which are good only for comparing. */
	__u64 round; /* equal for the samples of one tick of nmi-timer */
	__u64 task;
	__u64 owner; /* the task that the lock names as its owner */
	__u64 began; /* when the traced wait began */
	__u64 acquired; /* the spinlock that this CPU last got after a wait */
	__u64 acquired_at;
};

/*
 * Time is cut into slots, and each slot has one point at a scattered place. A short stretch that
 * covers a point stands for a whole slot. All CPUs use the same points, so for each wait that is
 * kept this way, the wake that explains it is kept too.
 */
#define OP_LOCK_SLOT_BITS 20

static inline __u64 op_lock_points_until(__u64 time)
{
	__u64 slot = time >> OP_LOCK_SLOT_BITS, point = slot * 0x9e3779b97f4a7c15ULL;

	point = (point ^ point >> 32) * 0xd6e8feb86659fd93ULL >> (64 - OP_LOCK_SLOT_BITS);
	return slot + (time - (slot << OP_LOCK_SLOT_BITS) >= point);
}

/* Returns the time that the points in a stretch stand for. On average, that is its length. */
static inline __u64 op_lock_sampled_ns(__u64 from, __u64 to)
{
	return (op_lock_points_until(to) - op_lock_points_until(from)) << OP_LOCK_SLOT_BITS;
}

#endif
