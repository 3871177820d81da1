// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/mm.h>
#include <linux/rwsem.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "kmod/locks/lock_home.h"

/* The low bits of a mutex's or an rwsem's owner are flags. */
#define OWNER_FLAGS 7UL
#define RWSEM_OWNED_BY_READER 1UL
/* These bits of an rwsem's count only tell of waiters. */
#define RWSEM_WAITER_FLAGS 6UL
#define KMALLOC_PREFIX "kmalloc"

/* The reader chooses these, so all that they lead to is read with care. Zeroed, it is unknown. */
static struct op_slab_layout slab_layout __read_mostly;

#define read_safely(to, from) (!copy_from_kernel_nofault(to, from, sizeof(*(to))))

long op_slab_layout_ioctl(const struct op_slab_layout __user *from)
{
	struct op_slab_layout layout;

	if (copy_from_user(&layout, from, sizeof(layout)))
		return -EFAULT;
	if (layout.cache > sizeof(struct page) - sizeof(void *))
		return -EINVAL;
	slab_layout = layout;
	return 0;
}

static bool is_zone_lock(const void *lock)
{
	int node, zone;

	for_each_online_node(node) {
		for (zone = 0; zone < MAX_NR_ZONES; zone++) {
			if (lock == &NODE_DATA(node)->node_zones[zone].lock)
				return true;
		}
	}
	return false;
}

/* Objects of any type share kmalloc()'s caches, so their size proves nothing. */
static bool find_object(struct op_lock_record *record, const void *lock)
{
	struct page *slab =
		slab_layout.cache && virt_addr_valid(lock) ? virt_to_head_page(lock) : NULL;
	char prefix[sizeof(KMALLOC_PREFIX) - 1];
	u32 stride, size, padding, offset;
	const void *cache, *name;

	if (!slab || !PageSlab(slab) || !read_safely(&cache, (void *)slab + slab_layout.cache) ||
	    !read_safely(&stride, cache + slab_layout.stride) ||
	    !read_safely(&size, cache + slab_layout.object_size) ||
	    !read_safely(&padding, cache + slab_layout.left_padding) ||
	    !read_safely(&name, cache + slab_layout.name) || !read_safely(&prefix, name) ||
	    !memcmp(prefix, KMALLOC_PREFIX, sizeof(prefix)) || !stride)
		return false;
	offset = (u32)(lock - page_address(slab) - padding) % stride;
	record->object_size = size;
	record->object_offset = offset;
	return offset < size && size <= U16_MAX;
}

void op_lock_find_home(struct op_lock_record *record)
{
	struct sighand_struct *sighand = rcu_access_pointer(current->sighand);
	const void *lock = (const void *)(unsigned long)record->lock;
	struct mm_struct *mm = current->mm;

	if (mm && lock == &mm->mmap_lock)
		record->home = OP_LOCK_MMAP_LOCK;
	else if (sighand && lock == &sighand->siglock)
		record->home = OP_LOCK_SIGLOCK;
	else if (find_object(record, lock))
		record->home = OP_LOCK_IN_OBJECT;
	else if (is_zone_lock(lock))
		record->home = OP_LOCK_ZONE_LOCK;
	else if (IS_ENABLED(CONFIG_KALLSYMS_ALL))
		record->home = OP_LOCK_ASK_KALLSYMS;
}

bool op_percpu_rwsem_is_blocked(const struct percpu_rw_semaphore *semaphore)
{
	int block;

	return read_safely(&block, &semaphore->block) && block;
}

bool op_spinlock_has_queue(const void *lock)
{
	u32 word;

	return read_safely(&word, lock) && word > U8_MAX;
}

#if defined(CONFIG_SMP) && !defined(CONFIG_PREEMPT_RT)
bool op_lock_is_free(const void *lock, enum op_lock_type type)
{
	unsigned long word;
	u32 half;

	switch (type) {
	case OP_LOCK_SPINLOCK:
		return read_safely(&half, lock) && !(half & _Q_LOCKED_MASK);
	case OP_LOCK_RWLOCK_READ:
	case OP_LOCK_RWLOCK_WRITE:
		return read_safely(&half, lock) && !(half & ~_QW_WAITING);
	case OP_LOCK_MUTEX:
		return read_safely(&word, &((const struct mutex *)lock)->owner) &&
			!(word & ~OWNER_FLAGS);
	case OP_LOCK_RWSEM_READ:
	case OP_LOCK_RWSEM_WRITE:
		return read_safely(&word, &((const struct rw_semaphore *)lock)->count) &&
			!(word & ~RWSEM_WAITER_FLAGS);
	default:
		return false;
	}
}

struct task_struct *op_lock_owner(const void *lock, enum op_lock_type type)
{
	bool is_rwsem = type == OP_LOCK_RWSEM_READ || type == OP_LOCK_RWSEM_WRITE;
	unsigned long owner;

	if (type == OP_LOCK_MUTEX && read_safely(&owner, &((const struct mutex *)lock)->owner))
		return (struct task_struct *)(owner & ~OWNER_FLAGS);
	if (is_rwsem && read_safely(&owner, &((const struct rw_semaphore *)lock)->owner) &&
	    !(owner & RWSEM_OWNED_BY_READER))
		return (struct task_struct *)(owner & ~OWNER_FLAGS);
	return NULL;
}
#else
bool op_lock_is_free(const void *lock, enum op_lock_type type)
{
	return false;
}

struct task_struct *op_lock_owner(const void *lock, enum op_lock_type type)
{
	return NULL;
}
#endif
