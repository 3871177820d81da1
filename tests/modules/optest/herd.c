// SPDX-License-Identifier: GPL-2.0-or-later
/* Two functions each wake half of a herd of threads, with interrupts off. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/ktime.h>
#include <linux/wait.h>

#include "optest.h"

#define HERD 1000

static DECLARE_WAIT_QUEUE_HEAD(sheep);
static DECLARE_WAIT_QUEUE_HEAD(goats);
static bool may_leave;

static int graze(void *pen)
{
	wait_event(*(wait_queue_head_t *)pen, READ_ONCE(may_leave));
	wait_event_interruptible(*(wait_queue_head_t *)pen, kthread_should_stop());
	return 0;
}

static noinline __noclone void optest_wake_sheep(void)
{
	wake_up_all(&sheep);
	barrier();
}

static noinline __noclone void optest_wake_goats(void)
{
	wake_up_all(&goats);
	barrier();
}

/* Its first time is that of the wake-ups. */
void optest_herd(u64 *times)
{
	static struct task_struct *threads[HERD];
	int i;

	WRITE_ONCE(may_leave, false);
	for (i = 0; i < HERD; i++) {
		threads[i] =
			kthread_create(graze, i % 2 ? &sheep : &goats, i % 2 ? "sheep" : "goat");
		if (IS_ERR(threads[i]))
			continue;
		kthread_bind(threads[i], raw_smp_processor_id());
		wake_up_process(threads[i]);
	}
	msleep(200);
	WRITE_ONCE(may_leave, true);
	local_irq_disable();
	times[0] -= ktime_get_ns();
	optest_wake_sheep();
	optest_wake_goats();
	times[0] += ktime_get_ns();
	local_irq_enable();
	for (i = 0; i < HERD; i++) {
		if (!IS_ERR(threads[i]))
			kthread_stop(threads[i]);
	}
}
