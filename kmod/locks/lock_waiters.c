// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/vmalloc.h>

#include "kmod/locks/lock_waiters.h"

DEFINE_PER_CPU(struct op_spins, op_spins);
struct op_sleepers *op_sleepers __read_mostly;

int op_lock_waiters_init(void)
{
	op_sleepers = vzalloc(sizeof(*op_sleepers));
	return op_sleepers ? 0 : -ENOMEM;
}

void op_lock_waiters_deinit(void)
{
	vfree(op_sleepers);
	op_sleepers = NULL;
}

void op_lock_waiters_clear(void)
{
	int cpu;

	memset(op_sleepers, 0, sizeof(*op_sleepers));
	for_each_possible_cpu(cpu)
		per_cpu(op_spins, cpu).depth = 0;
}

struct op_lock_wait *op_sleeper_add(void)
{
	unsigned int first = hash_ptr(current, OP_SLEEPER_BUCKET_BITS) * OP_SLEEPERS_IN_BUCKET, i;
	struct task_struct **tasks = op_sleepers->tasks;

	for (i = first; i < first + OP_SLEEPERS_IN_BUCKET; i++) {
		if (!READ_ONCE(tasks[i]) && !cmpxchg(&tasks[i], NULL, current))
			return &op_sleepers->waits[i];
	}
	return NULL;
}
