// SPDX-License-Identifier: GPL-2.0-or-later
/* The least that any timer sampler can cost: an hrtimer that stores the PC, on one CPU. */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <asm/irq_regs.h>

static unsigned int period = 100000;
module_param(period, uint, 0);

static struct hrtimer timer;
static unsigned long last_pc;

static enum hrtimer_restart tick(struct hrtimer *self)
{
	WRITE_ONCE(last_pc, instruction_pointer(get_irq_regs()));
	hrtimer_forward_now(self, period);
	return HRTIMER_RESTART;
}

static int __init floor_init(void)
{
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = tick;
	hrtimer_start(&timer, period, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit floor_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(floor_init);
module_exit(floor_exit);
MODULE_DESCRIPTION("A bare timer, for the benchmarks of oprofile");
MODULE_LICENSE("GPL");
