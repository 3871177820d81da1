// SPDX-License-Identifier: GPL-2.0-or-later
/* Hooks where a lock's slow path begins. A free lock passes none of them. */
#include <linux/percpu-rwsem.h>
#include <linux/ktime.h>

#include "kmod/base/compat.h"
#include "kmod/base/functions.h"
#include "kmod/locks/lock_ftrace.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_home.h"
#include "kmod/locks/lock_tick.h"
#include "kmod/locks/lock_waits.h"

#ifdef OP_HAVE_LOCK_HOOKS

static struct hook {
	void *function; /* NULL if it has not been found */
	enum op_lock_type type;
} hooks[] __read_mostly = {
	{ NULL, OP_LOCK_RWSEM_WRITE },
	{ NULL, OP_LOCK_RWSEM_READ },
#ifdef CONFIG_PARAVIRT_SPINLOCKS
	{ native_queued_spin_lock_slowpath, OP_LOCK_SPINLOCK },
	{ __pv_queued_spin_lock_slowpath, OP_LOCK_SPINLOCK },
#else
	{ queued_spin_lock_slowpath, OP_LOCK_SPINLOCK },
#endif
	{ queued_read_lock_slowpath, OP_LOCK_RWLOCK_READ },
	{ queued_write_lock_slowpath, OP_LOCK_RWLOCK_WRITE },
	/* These two are the start and the end of a wait that no tracepoint shows whole. */
	{ percpu_down_write, OP_LOCK_PERCPU_WRITE },
	{ finish_rcuwait, OP_LOCK_NONE },
};

static void follow_percpu_writer(void *argument, bool begins)
{
	struct op_lock_space *space;
	unsigned long flags;

	space = op_lock_enter(&flags);
	if (!space)
		return;
	if (begins)
		op_lock_wait_announce(argument);
	else
		op_lock_wait_end(space, container_of(argument, struct percpu_rw_semaphore, writer),
				 true);
	op_lock_leave(space, flags);
}

static void enter_slow_path(void *lock, enum op_lock_type type, struct op_hooked_call call)
{
	preempt_disable_notrace();
	if (type != OP_LOCK_RWSEM_READ)
		op_lock_note_entry(lock, type, call);
	/* It may get the lock ahead of those who are waiting, and then passes no tracepoint. */
	if (op_hold_find((u64)lock) && (op_lock_is_read(type) || op_lock_is_free(lock, type)))
		op_hold_begin((u64)lock, type, ktime_get_mono_fast_ns());
	preempt_enable_notrace();
}

/* Context: any, also with preemption. */
static void on_slow_path(unsigned long address, unsigned long return_address,
			 struct ftrace_ops *unused, struct ftrace_regs *regs)
{
	void *argument = (void *)ftrace_regs_get_argument(regs, 0);
	const struct hook *hook = hooks;

	if (!READ_ONCE(op_locks_are_active) || !op_hook_may_record())
		return;
	while (address - (unsigned long)hook->function >= OP_HOOK_REACH) {
		if (++hook == hooks + ARRAY_SIZE(hooks))
			return;
	}
	if (hook->type == OP_LOCK_PERCPU_WRITE || hook->type == OP_LOCK_NONE)
		follow_percpu_writer(argument, hook->type == OP_LOCK_PERCPU_WRITE);
	else
		enter_slow_path(
			argument, hook->type,
			(struct op_hooked_call){ (unsigned long)hook->function, return_address });
}

static struct ftrace_ops ops = { .func = on_slow_path,
				 .flags = OP_FTRACE_WITH_ARGUMENTS | FTRACE_OPS_FL_PERMANENT };

static void *find_near(void *neighbour, const char *name)
{
	struct op_function function = op_function_near(neighbour, name);

	return function.is_copy ? NULL : (void *)function.start;
}

static bool set_filter(void)
{
	const struct hook *hook;
	int err = 0;

	hooks[0].function = find_near(down_write, "rwsem_down_write_slowpath");
	hooks[1].function = find_near(down_read, "rwsem_down_read_slowpath");
	for (hook = hooks; !err && hook < hooks + ARRAY_SIZE(hooks); hook++)
		err = hook->function ?
			ftrace_set_filter_ip(&ops, (unsigned long)hook->function, 0, 0) :
			0;
	return !err;
}

bool op_slow_path_hooks_attach(void)
{
	static bool has_filter;

	has_filter = has_filter || set_filter();
	return has_filter && !register_ftrace_function(&ops);
}

void op_slow_path_hooks_detach(void)
{
	unregister_ftrace_function(&ops);
}

void op_slow_path_hooks_free(void)
{
	ftrace_free_filter(&ops);
}

#endif
