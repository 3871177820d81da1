// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/rcupdate.h>
#include <linux/uaccess.h>

#include "kmod/base/compat.h"
#include "kmod/base/last_error.h"
#include "kmod/base/settings.h"
#include "kmod/memory/allocations.h"
#include "kmod/memory/allocator_hooks.h"
#include "kmod/memory/memory.h"
#include "kmod/memory/slab_names.h"

/* A callback may queue work, which queues another callback. These bound the rounds of that. */
#define MIN_SETTLING_ROUNDS 3
#define MAX_SETTLING_ROUNDS 8
#define TIME_FOR_WORK_MS 10

static unsigned long step_asked_for(void)
{
	return op_stream_has_records() ? op_session_settings.memory : 0;
}

unsigned long op_memory_bytes(void)
{
	return step_asked_for() ? op_live_table_bytes(step_asked_for()) + op_allocations_bytes() :
				  0;
}

static void free_tables(void)
{
	op_allocations_deinit();
	op_live_table_deinit();
	op_memory.step = 0;
}

int op_memory_init(void)
{
	int err;

	if (!step_asked_for())
		return 0;
	if (step_asked_for() > OP_MAX_MEMORY_STEP)
		return op_fail(-EINVAL, "memory must be at most %d", OP_MAX_MEMORY_STEP);
	op_memory = (struct op_memory_state){
		.step = step_asked_for(),
		.target_only = op_settings_want_only_targets(&op_session_settings),
	};
	err = op_slab_names_init() ?: op_live_table_init(op_memory.step);
	err = err ?: op_allocations_init() ?: op_allocator_hooks_attach();
	if (err)
		free_tables();
	return err;
}

void op_memory_deinit(void)
{
	if (!op_memory.step)
		return;
	op_allocator_hooks_detach();
	free_tables();
}

void op_memory_start(void)
{
	if (!op_memory.step)
		return;
	op_live_table_clear();
	op_memory.latest_time = U64_MAX;
	/* Pairs with the acquire in is_wanted() of allocations.c. */
	smp_store_release(&op_memory.phase, OP_MEMORY_SAMPLING);
}

void op_memory_stop(void)
{
	if (op_memory.phase != OP_MEMORY_SAMPLING)
		return;
	WRITE_ONCE(op_memory.latest_time, ktime_get_mono_fast_ns());
	WRITE_ONCE(op_memory.phase, OP_MEMORY_SETTLING);
}

void op_memory_settle(void)
{
	unsigned long freed;
	int round = 0;

	if (op_memory.phase != OP_MEMORY_SETTLING)
		return;
	do {
		freed = op_allocations_freed();
		rcu_barrier();
		msleep(TIME_FOR_WORK_MS);
	} while (++round < MIN_SETTLING_ROUNDS ||
		 (round < MAX_SETTLING_ROUNDS && freed != op_allocations_freed()));
	WRITE_ONCE(op_memory.phase, OP_MEMORY_IDLE);
	/* The probes change the table only without preemption. */
	synchronize_rcu();
	op_allocator_hooks_count_missed();
}

static void find_survivors(struct op_survivors_query *query)
{
	unsigned long slot = query->position;

	for_each_set_bit_from(slot, op_live_table.taken, op_live_table_slots()) {
		if (query->count == ARRAY_SIZE(query->survivors))
			break;
		query->survivors[query->count++] = op_live_table.allocations[slot];
	}
	query->position = slot;
	query->hidden = IS_ENABLED(CONFIG_CONTIG_ALLOC) << OP_HIDES_CONTIGUOUS |
		OP_KERNEL_HAS_KMALLOC_NOLOCK << OP_HIDES_LOCKLESS;
}

long op_survivors_ioctl(struct op_survivors_query __user *argument)
{
	struct op_survivors_query *query;
	long err = 0;

	if (!op_memory.step)
		return -EINVAL;
	if (op_memory.phase != OP_MEMORY_IDLE)
		return -EBUSY;
	query = kzalloc(sizeof(*query), GFP_KERNEL);
	if (!query)
		return -ENOMEM;
	if (copy_from_user(&query->position, &argument->position, sizeof(query->position)))
		err = -EFAULT;
	if (!err)
		find_survivors(query);
	if (!err && copy_to_user(argument, query, sizeof(*query)))
		err = -EFAULT;
	kfree(query);
	return err;
}
