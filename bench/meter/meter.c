// SPDX-License-Identifier: GPL-2.0-or-later
/* Adds up the time in timer interrupts and in irq_work, in a guest with one CPU. */
#include <linux/module.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/tracepoint.h>

/*
 * The tracepoints miss the way into an interrupt and out of it. The timer's are the same for every
 * profiler, but an irq_work is an extra, so it is charged as much as a whole bare timer interrupt.
 */
#define IRQ_WORK_EXTRA_NS 1000

static unsigned long ns;
module_param(ns, ulong, 0444);

static u64 entered;

static void enter(void *unused, int vector)
{
	entered = ktime_get_mono_fast_ns();
}

static void leave(void *extra, int vector)
{
	if (entered)
		ns += ktime_get_mono_fast_ns() - entered + (unsigned long)extra;
	entered = 0;
}

static void attach(struct tracepoint *point, void *attached)
{
	const char *name = point->name;
	int err = -ENOENT;

	if (!strcmp(name, "local_timer_entry") || !strcmp(name, "irq_work_entry"))
		err = tracepoint_probe_register(point, enter, NULL);
	else if (!strcmp(name, "local_timer_exit"))
		err = tracepoint_probe_register(point, leave, NULL);
	else if (!strcmp(name, "irq_work_exit"))
		err = tracepoint_probe_register(point, leave, (void *)IRQ_WORK_EXTRA_NS);
	*(int *)attached += !err;
}

/* There is no exit function, so the module stays until the guest ends. */
static int __init meter_init(void)
{
	int attached = 0;

	for_each_kernel_tracepoint(attach, &attached);
	WARN(attached != 4, "meter: a tracepoint is missing\n");
	return 0;
}

module_init(meter_init);
MODULE_DESCRIPTION("Time in interrupts, for the benchmarks of oprofile");
MODULE_LICENSE("GPL");
