// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A hook runs before its function, and so with the lock still held. It only looks whether the
 * release matters. If so, it sends the caller on to a wrapper, as a live patch would. The wrapper
 * reads the clock, calls the true function, and takes the stack once the lock is free.
 */
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/ktime.h>

#include "kmod/base/compat.h"
#include "kmod/locks/lock_ftrace.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"

#ifdef OP_HAVE_LOCK_HOOKS

/* The lock that a wrapper on this CPU is about to release. The hook lets that one call pass. */
static DEFINE_PER_CPU(void *, wrapped_lock);

struct release {
	struct op_lock_record record;
	void *outer_lock; /* of a wrapper that this one has interrupted */
	bool is_seen;
	bool is_kept;
};

static noinline void before(struct release *release, void *lock, bool is_shared)
{
	struct op_lock_space *space;
	unsigned long flags;

	preempt_disable();
	release->outer_lock = this_cpu_read(wrapped_lock);
	this_cpu_write(wrapped_lock, lock);
	space = op_hook_may_record() ? op_lock_enter(&flags) : NULL;
	release->is_kept = space &&
		op_hold_end(space, (struct op_release){ (u64)lock, 0, is_shared },
			    &release->record);
	if (space)
		op_lock_leave(space, flags);
	else
		op_hold_miss((u64)lock);
	release->is_seen = space;
}

static noinline void after(struct release *release)
{
	struct op_lock_space *space;
	unsigned long flags;

	this_cpu_write(wrapped_lock, release->outer_lock);
	if (release->is_seen)
		release->is_kept = op_hold_adopt_tick(&release->record, release->is_kept);
	space = release->is_kept ? op_lock_enter(&flags) : NULL;
	if (space) {
		op_lock_write_with_stack(space, &release->record);
		op_lock_leave(space, flags);
	}
	preempt_enable();
}

/* The reader knows these by their prefix, and takes them for locking code. */
/* clang-format off */
#define DEFINE_WRAPPER(function, pointer, is_shared, for_sparse...)	\
	static void op_unlock_##function(pointer lock) for_sparse	\
	{								\
		struct release release;					\
									\
		before(&release, lock, is_shared);			\
		function(lock);						\
		after(&release);					\
	}

#define DEFINE_WRAPPERS(function, pointer, is_shared)					\
	DEFINE_WRAPPER(function, pointer, is_shared, __releases(lock))			\
	DEFINE_WRAPPER(function##_bh, pointer, is_shared, __releases(lock))		\
	DEFINE_WRAPPER(function##_irq, pointer, is_shared, __releases(lock))		\
	static void op_unlock_##function##_irqrestore(pointer lock, unsigned long flags) \
		__releases(lock)							\
	{										\
		struct release release;							\
											\
		before(&release, lock, is_shared);					\
		function##_irqrestore(lock, flags);					\
		after(&release);							\
	}

#define HOOK(function, types) { function, op_unlock_##function, types }
/* clang-format on */

#define RWLOCKS (BIT(OP_LOCK_RWLOCK_READ) | BIT(OP_LOCK_RWLOCK_WRITE))
#define RWSEMS (BIT(OP_LOCK_RWSEM_READ) | BIT(OP_LOCK_RWSEM_WRITE))

/* A release that is inlined has no hook, and its time would go to whoever released next. */
#if defined(CONFIG_UNINLINE_SPIN_UNLOCK) && !defined(CONFIG_INLINE_SPIN_UNLOCK_IRQ) && \
	!defined(CONFIG_INLINE_SPIN_UNLOCK_BH) && !defined(CONFIG_INLINE_SPIN_UNLOCK_IRQRESTORE)
#define HOOKS_SPINLOCKS
DEFINE_WRAPPERS(_raw_spin_unlock, raw_spinlock_t *, false)
#endif
#if !defined(CONFIG_INLINE_READ_UNLOCK) && !defined(CONFIG_INLINE_READ_UNLOCK_IRQ) && \
	!defined(CONFIG_INLINE_WRITE_UNLOCK) && !defined(CONFIG_ARCH_INLINE_READ_UNLOCK_BH)
#define HOOKS_RWLOCKS
DEFINE_WRAPPERS(_raw_read_unlock, rwlock_t *, true)
DEFINE_WRAPPERS(_raw_write_unlock, rwlock_t *, false)
#endif
DEFINE_WRAPPER(mutex_unlock, struct mutex *, false)
DEFINE_WRAPPER(up_read, struct rw_semaphore *, true)
DEFINE_WRAPPER(up_write, struct rw_semaphore *, false)
DEFINE_WRAPPER(downgrade_write, struct rw_semaphore *, false)

/* The other types wake a waiter at each release, which tells as much. */
static const struct hook {
	void *function;
	void *wrapper; /* NULL if the function takes the lock */
	unsigned int types;
} hooks[] = {
#ifdef HOOKS_SPINLOCKS
	HOOK(_raw_spin_unlock, BIT(OP_LOCK_SPINLOCK)),
	HOOK(_raw_spin_unlock_bh, BIT(OP_LOCK_SPINLOCK)),
	HOOK(_raw_spin_unlock_irq, BIT(OP_LOCK_SPINLOCK)),
	HOOK(_raw_spin_unlock_irqrestore, BIT(OP_LOCK_SPINLOCK)),
#endif
#ifdef HOOKS_RWLOCKS
	HOOK(_raw_read_unlock, RWLOCKS),
	HOOK(_raw_read_unlock_bh, RWLOCKS),
	HOOK(_raw_read_unlock_irq, RWLOCKS),
	HOOK(_raw_read_unlock_irqrestore, RWLOCKS),
	HOOK(_raw_write_unlock, RWLOCKS),
	HOOK(_raw_write_unlock_bh, RWLOCKS),
	HOOK(_raw_write_unlock_irq, RWLOCKS),
	HOOK(_raw_write_unlock_irqrestore, RWLOCKS),
#endif
	HOOK(mutex_unlock, BIT(OP_LOCK_MUTEX)),
#ifndef CONFIG_DEBUG_LOCK_ALLOC /* with that, they always pass the tracepoints */
	{ mutex_lock, NULL, BIT(OP_LOCK_MUTEX) },
	{ mutex_lock_interruptible, NULL, BIT(OP_LOCK_MUTEX) },
	{ mutex_lock_killable, NULL, BIT(OP_LOCK_MUTEX) },
	{ mutex_trylock, NULL, BIT(OP_LOCK_MUTEX) },
#endif
	HOOK(up_read, RWSEMS),
	HOOK(up_write, RWSEMS),
	HOOK(downgrade_write, RWSEMS),
};

static noinline void react(unsigned long address, void *lock, struct ftrace_regs *regs)
{
	const struct hook *hook = hooks;

	while (address - (unsigned long)hook->function >= OP_HOOK_REACH) {
		if (++hook == hooks + ARRAY_SIZE(hooks))
			return;
	}
	if (!op_holds_are_hooked(__ffs(hook->types)))
		return;
	/* A task that is to reschedule does that before it takes a mutex. */
	if (hook->wrapper)
		ftrace_regs_set_instruction_pointer(regs, (unsigned long)hook->wrapper);
	else if (!need_resched() && op_lock_is_free(lock, OP_LOCK_MUTEX))
		op_hold_begin((u64)lock, OP_LOCK_MUTEX, ktime_get_mono_fast_ns());
}

/* Context: any, also with preemption. A task that is preemptible is in no wrapper. */
static void on_release(unsigned long address, unsigned long return_address,
		       struct ftrace_ops *unused, struct ftrace_regs *regs)
{
	void *lock = (void *)ftrace_regs_get_argument(regs, 0);

	if (unlikely(this_cpu_read(wrapped_lock) == lock))
		this_cpu_write(wrapped_lock, NULL);
	else if (unlikely(op_hold_find((u64)lock)))
		react(address, lock, regs);
}

static struct ftrace_ops ops = { .func = on_release,
				 .flags = OP_FTRACE_WITH_ARGUMENTS | FTRACE_OPS_FL_IPMODIFY |
					 FTRACE_OPS_FL_PERMANENT };
static bool is_attached;

/* Returns the types that have all of their hooks. */
static unsigned int set_filter(void)
{
	unsigned int types = 0, missing = 0;
	const struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (ftrace_set_filter_ip(&ops, (unsigned long)hook->function, 0, 0))
			missing |= hook->types;
		types |= hook->types;
	}
	return types & ~missing;
}

unsigned int op_release_hooks_attach(void)
{
	static unsigned int types;

	types = types ?: set_filter();
	/* Without a filter, the hook would be on every function. */
	is_attached = types && !register_ftrace_function(&ops);
	return is_attached ? types : 0;
}

void op_release_hooks_detach(void)
{
	if (is_attached)
		unregister_ftrace_function(&ops);
}

void op_release_hooks_free(void)
{
	ftrace_free_filter(&ops);
}

#endif
