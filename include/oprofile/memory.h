/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of the kernel's allocations. docs/stream.md describes them. */
#ifndef OPROFILE_MEMORY_H
#define OPROFILE_MEMORY_H

#include <linux/ioctl.h>
#include <oprofile/records.h>

/* The file "memory" holds the step: the mean of the bytes from one sample to the next. */
#define OP_DEFAULT_MEMORY_STEP (128 << 10)
#define OP_MAX_MEMORY_STEP (1 << 30)

enum op_allocator {
	OP_FROM_SLAB,
	OP_FROM_PAGES, /* these include what the other allocators take for their own use */
	OP_FROM_MOVABLE_PAGES,
	OP_FROM_PERCPU,
	OP_NR_ALLOCATORS
};

/* A sample of memory: one allocation, or some of its pages. */
struct op_allocation {
	__u64 site; /* equal for allocations with the same stack, task, CPU and cache */
	__u64 time;
	__u32 size; /* of the whole allocation */
	/* The bytes that it stands for. If @size is below the step, that is an estimate. */
	__u32 weight;
};

/* A struct op_sample_record with the task and the stack follows. The header's size includes it. */
struct op_allocation_record {
	struct op_record_header header;
	__u32 allocator; /* enum op_allocator */
	struct op_allocation allocation;
	char cache[40]; /* the name of a slab cache, or empty */
};

/* It can come before the record of its allocation, which may be in another CPU's ring. */
struct op_free_record {
	struct op_record_header header;
	__u32 reserved;
	struct op_allocation allocation; /* with the time of the free */
};

/* Allocators that pass no probe. */
enum op_hidden_allocator {
	OP_HIDES_CONTIGUOUS,
	OP_HIDES_LOCKLESS,
	OP_NR_HIDDEN
};

/* Asks for some of the samples that had not been freed at the last stop. */
struct op_survivors_query {
	__u64 position; /* in: 0, or what the last call has left here */
	__u64 count; /* out: 0 once there are no more */
	__u64 hidden; /* out: a bit for each enum op_hidden_allocator that this kernel has */
	struct op_allocation survivors[128];
};

#define OP_IOC_SURVIVORS _IOWR('o', 0xce, struct op_survivors_query)

#endif
