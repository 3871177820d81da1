/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records about contended locks in version 2 of the stream. docs/stream.md describes them. */
#ifndef OPROFILE_LOCKS_H
#define OPROFILE_LOCKS_H

#include <oprofile/records.h>

enum op_lock_event {
	OP_LOCK_WAITER, /* the stack of a task or an interrupt that is waiting */
	OP_LOCK_WAIT, /* a wait has ended */
	OP_LOCK_HOLD, /* a hold has ended, and this is the stack that released the lock */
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

/* The flags of the kernel's tracepoint contention_begin. */
#define OP_CONTENDS_SPIN 0x01
#define OP_CONTENDS_READ 0x02
#define OP_CONTENDS_WRITE 0x04
#define OP_CONTENDS_RT 0x08
#define OP_CONTENDS_PERCPU 0x10
#define OP_CONTENDS_MUTEX 0x20

static inline enum op_lock_type op_lock_type_of(unsigned int flags)
{
	unsigned int writes = flags & OP_CONTENDS_WRITE;

	if (flags & OP_CONTENDS_MUTEX)
		return OP_LOCK_MUTEX;
	if (!(flags & (OP_CONTENDS_READ | OP_CONTENDS_WRITE))) {
		if (flags & OP_CONTENDS_SPIN)
			return OP_LOCK_SPINLOCK;
		return flags & OP_CONTENDS_RT ? OP_LOCK_RT_MUTEX : OP_LOCK_SEMAPHORE;
	}
	if (flags & OP_CONTENDS_SPIN)
		return writes ? OP_LOCK_RWLOCK_WRITE : OP_LOCK_RWLOCK_READ;
	if (flags & OP_CONTENDS_PERCPU)
		return writes ? OP_LOCK_PERCPU_WRITE : OP_LOCK_PERCPU_READ;
	return writes ? OP_LOCK_RWSEM_WRITE : OP_LOCK_RWSEM_READ;
}

static inline int op_lock_is_read(unsigned int type)
{
	return type == OP_LOCK_RWLOCK_READ || type == OP_LOCK_RWSEM_READ ||
		type == OP_LOCK_PERCPU_READ;
}

/*
 * Returns the number by which holds name a lock. The last two types begin with a spinlock, which is
 * another lock at the same address.
 */
static inline __u64 op_lock_key(__u64 address, unsigned int type)
{
	return address + (type >= OP_LOCK_RT_MUTEX);
}

/* What is known about the memory that a lock lies in. */
enum op_lock_home {
	OP_LOCK_UNKNOWN_HOME,
	OP_LOCK_ASK_KALLSYMS, /* not known either, but this kernel has symbols for its data */
	OP_LOCK_MMAP_LOCK,
	OP_LOCK_SIGLOCK,
	OP_LOCK_ZONE_LOCK,
	OP_LOCK_IN_OBJECT, /* of a slab cache that is not one of kmalloc()'s */
	OP_NR_LOCK_HOMES
};

/* A wait or a hold is kept whatever its length. Others are kept because a tick or a point met them.
 */
#define OP_LOCK_WHOLE 0x01
/* The task has slept in this wait. */
#define OP_LOCK_SLEPT 0x02
/* Sampling stopped before this wait or hold ended. Such a hold has the stack of that moment. */
#define OP_LOCK_UNFINISHED 0x04
/* A tick met this waiter. Its first frame is no return address. */
#define OP_LOCK_TICK 0x08
/* That tick found the lock free. */
#define OP_LOCK_FREE 0x10
/* This hold is known only from a wake-up of a waiter, which may also have had another reason. */
#define OP_LOCK_BY_WAKE 0x20

/*
 * A struct op_sample_record with the task and its stack follows, and the header's size includes it.
 * A wait has none if an earlier record has given its stack. A field that says nothing is 0.
 */
struct op_lock_record {
	struct op_record_header header;
	__u8 event; /* enum op_lock_event */
	__u8 type; /* enum op_lock_type. A tick has none where only its stack can tell. */
	__u8 home; /* enum op_lock_home */
	__u8 flags;
	__u64 lock; /* its address or, in a hold, its key */
	__u64 time;
	/* The start of the wait, or a time from which the hold is proved. */
	__u64 began;
	/* The lock was free from here until the end of the wait, or until the hold began. */
	__u64 free_since;
	union {
		__u64 points_since; /* a wait is met by ticks until this time, and then by points */
		__u64 tick_ns; /* the time that a waiter's tick stands for */
	};
	__u32 waiter; /* with @lock and @began, this tells one wait from all others */
	__u16 object_size; /* these two are for OP_LOCK_IN_OBJECT */
	__u16 object_offset;
};

/*
 * Time is cut into slots, and each slot has one point at a scattered place. A stretch that covers a
 * point stands for a whole slot. All CPUs use the same points, so for each wait that is kept this
 * way, the hold that explains it is kept too.
 */
#define OP_LOCK_SLOT_BITS 20

static inline __u64 op_lock_point(__u64 slot)
{
	__u64 place = slot * 0x9e3779b97f4a7c15ULL;

	place = (place ^ place >> 32) * 0xd6e8feb86659fd93ULL >> (64 - OP_LOCK_SLOT_BITS);
	return (slot << OP_LOCK_SLOT_BITS) + place;
}

/* Returns the slot of the first point after @time. */
static inline __u64 op_lock_next_point(__u64 time)
{
	__u64 slot = time >> OP_LOCK_SLOT_BITS;

	return slot + (op_lock_point(slot) <= time);
}

/* Whether there is a point after @from, and not after @to. */
static inline int op_lock_covers_point(__u64 from, __u64 to)
{
	return op_lock_point(op_lock_next_point(from)) <= to;
}

#endif
