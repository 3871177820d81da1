// SPDX-License-Identifier: GPL-2.0-or-later
/* A module under development, built before and after an edit. It works while it is loaded. */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/timekeeping.h>

#ifdef AFTER
#define edited_init_work init_work_after
#define CHANGED_LOOPS 3000000
#else
#define edited_init_work init_work_before
#define CHANGED_LOOPS 1000000
#endif

static unsigned int init_ms = 50, rounds;
module_param(init_ms, uint, 0);
module_param(rounds, uint, 0);

static __always_inline void spin(unsigned long loops)
{
	while (loops--)
		barrier();
}

static noinline void edited_steady(void)
{
	spin(2000000);
}

static noinline void edited_changed(void)
{
	spin(CHANGED_LOOPS);
}

static noinline void __init edited_init_work(void)
{
	u64 end = ktime_get() + (u64)init_ms * NSEC_PER_MSEC;

	while (ktime_get() < end)
		spin(100000);
}

static int __init edited_init(void)
{
	edited_init_work();
	while (rounds--) {
		edited_steady();
		edited_changed();
		cond_resched();
	}
	return 0;
}

static void __exit edited_exit(void)
{
}

module_init(edited_init);
module_exit(edited_exit);
MODULE_DESCRIPTION("Two builds of one module, for the tests of oprofile");
MODULE_LICENSE("GPL");
