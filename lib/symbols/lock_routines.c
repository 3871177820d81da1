// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/symbols/lock_routines.h"

static const struct {
	unsigned int roles;
	const char *patterns;
} groups[] = {
	{ OP_ROLE_LOCKING | OP_ROLE_SPINS | OP_ROLE_AWAITS_SPINLOCK,
	  "*queued_spin_lock_slowpath virt_spin_lock" },
	{ OP_ROLE_LOCKING | OP_ROLE_SPINS | OP_ROLE_AWAITS_READ_LOCK, "queued_read_lock_slowpath" },
	{ OP_ROLE_LOCKING | OP_ROLE_SPINS | OP_ROLE_AWAITS_WRITE_LOCK,
	  "queued_write_lock_slowpath" },
	{ OP_ROLE_LOCKING | OP_ROLE_SPINS | OP_ROLE_AWAITS_RWSEM, "rwsem_down_write_slowpath" },
	{ OP_ROLE_LOCKING | OP_ROLE_SPINS,
	  "pv_wait* kvm_wait osq_lock *_spin_on_owner *_optimistic_spin" },
	{ OP_ROLE_LOCKING | OP_ROLE_TAKES_PERCPU,
	  "percpu_down_* percpu_rwsem_trylock percpu_rwsem_wait" },
	{ OP_ROLE_LOCKING, "op_unlock_*" },
	{ OP_ROLE_SLEEPS,
	  "schedule schedule_timeout* schedule_hrtimeout* schedule_preempt_disabled io_schedule* preempt_schedule*" },
	{ OP_ROLE_LOCKING | OP_ROLE_RELEASES,
	  "mutex_unlock* ww_mutex_unlock rt_mutex_*unlock* rwsem_wake rwsem_downgrade_wake" },
	{ OP_ROLE_LOCKING | OP_ROLE_RELEASES,
	  "up up_read up_write downgrade_write percpu_up_* rcuwait_wake_up" },
	{ OP_ROLE_LOCKING | OP_ROLE_TAKES_RUN_QUEUE, "raw_spin_rq_*" },
	{ OP_ROLE_LOCKING,
	  "raw_spin_* raw_read_* raw_write_* do_raw_* spin_*lock* *queued_spin_*" },
	{ OP_ROLE_LOCKING,
	  "queued_read_lock* queued_write_lock* osq_* mutex_*lock* ww_mutex_*lock*" },
	{ OP_ROLE_LOCKING, "rt_mutex_*lock* rt_spin_*lock rwsem_* percpu_rwsem_*" },
	{ OP_ROLE_LOCKING, "down down_read* down_write* down_common down_timeout down_killable" },
	{ OP_ROLE_LOCKING,
	  "down_interruptible mmap_read_*lock* mmap_write_*lock* lock_mm_and_find_vma" },
	{ OP_ROLE_LOCKING,
	  "get_mmap_lock_carefully atomic_dec_and_*lock* refcount_dec_and_*lock*" },
	{ OP_ROLE_LOCKING, "lock_acquire* lock_release lock_contended trace_contention_*" },
	{ OP_ROLE_LOCKING,
	  "pthread_mutex_*lock* pthread_spin_*lock pthread_rwlock_*lock* lll_lock_*" },
	{ OP_ROLE_DELAYS, "delay delay_tsc delay_loop delay_halt* udelay ndelay const_udelay" },
	{ OP_ROLE_DELAYS,
	  "ktime_get* read_tsc read_hpet acpi_pm_read kvm_clock_* pvclock_* *sched_clock*" },
};

unsigned int op_lock_roles(const char *name)
{
	unsigned int roles = 0;

	for (size_t i = 0; name && i < ARRAY_SIZE(groups); i++)
		roles |= op_function_fits(name, groups[i].patterns) ? groups[i].roles : 0;
	return roles;
}
