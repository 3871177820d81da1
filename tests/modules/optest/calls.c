// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing "CONTEXT HOW USUAL_US SLOW_US EVERY DEPTH COUNT" to /proc/optest_calls makes so many
 * calls of optest_call(), of which one in EVERY is slow. Reading gives the nanoseconds of each call
 * since the last read, a line for each.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "optest.h"

#define MAX_CALLS 16384

struct caller {
	char context[16];
	char how[16];
	unsigned int usual_us;
	unsigned int slow_us;
	unsigned int depth;
	bool is_slow;
	struct irq_work work;
};

static u64 lengths[MAX_CALLS];
static atomic_t nr_calls;
static DEFINE_MUTEX(optest_call_mutex);

static noinline __noclone void optest_rare_work(unsigned int us)
{
	optest_stay(us * NSEC_PER_USEC);
}

static noinline __noclone void optest_usual_work(unsigned int us)
{
	optest_stay(us * NSEC_PER_USEC);
}

static noinline __noclone void optest_rare_nap(unsigned int us)
{
	usleep_range(us, us);
}

static noinline __noclone void optest_keep_mutex(unsigned int us)
{
	mutex_lock(&optest_call_mutex);
	usleep_range(us, us);
	mutex_unlock(&optest_call_mutex);
}

static void be_slow(const struct caller *caller)
{
	if (!strcmp(caller->how, "spins")) {
		optest_rare_work(caller->slow_us);
	} else if (!strcmp(caller->how, "hangs")) {
		schedule_timeout_killable(MAX_SCHEDULE_TIMEOUT);
	} else if (!strcmp(caller->how, "locks")) {
		mutex_lock(&optest_call_mutex);
		mutex_unlock(&optest_call_mutex);
	} else {
		if (!strcmp(caller->how, "moves"))
			set_cpus_allowed_ptr(current, cpumask_of(!raw_smp_processor_id()));
		optest_rare_nap(caller->slow_us);
	}
}

static noinline __noclone void optest_call(const struct caller *caller, unsigned int depth)
{
	u64 start = ktime_get_ns();
	unsigned int number;

	if (depth)
		optest_call(caller, depth - 1);
	else if (caller->is_slow)
		be_slow(caller);
	else
		optest_usual_work(caller->usual_us);
	number = atomic_fetch_inc(&nr_calls);
	if (number < MAX_CALLS)
		lengths[number] = ktime_get_ns() - start;
}

static void call_in_irq(struct irq_work *work)
{
	struct caller *caller = container_of(work, struct caller, work);

	optest_call(caller, caller->depth);
}

static ssize_t calls_write(struct file *file, const char __user *from, size_t size,
			   loff_t *position)
{
	struct caller caller = { .work = IRQ_WORK_INIT_HARD(call_in_irq) };
	unsigned int every, count, i;
	char text[96] = "";

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%15s %15s %u %u %u %u %u", caller.context, caller.how, &caller.usual_us,
		   &caller.slow_us, &every, &caller.depth, &count) != 7 ||
	    !every)
		return -EINVAL;
	for (i = 1; i <= count && !fatal_signal_pending(current); i++) {
		caller.is_slow = i % every == 0;
		if (!strcmp(caller.context, "hardirq")) {
			irq_work_queue(&caller.work);
			irq_work_sync(&caller.work);
		} else if (!strcmp(caller.context, "holder")) {
			optest_keep_mutex(caller.slow_us);
			usleep_range(caller.usual_us, caller.usual_us);
		} else {
			optest_call(&caller, caller.depth);
		}
		cond_resched();
	}
	return size;
}

static int calls_show(struct seq_file *file, void *unused)
{
	int i;

	for (i = 0; i < min(atomic_read(&nr_calls), MAX_CALLS); i++)
		seq_printf(file, "%llu\n", lengths[i]);
	if (!seq_has_overflowed(file))
		atomic_set(&nr_calls, 0);
	return 0;
}

static int calls_open(struct inode *inode, struct file *file)
{
	return single_open(file, calls_show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = calls_open,
	.proc_read = seq_read,
	.proc_write = calls_write,
	.proc_release = single_release,
};

void optest_calls_init(void)
{
	proc_create("optest_calls", 0600, NULL, &operations);
}

void optest_calls_exit(void)
{
	remove_proc_entry("optest_calls", NULL);
}
