// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing "LOAD MILLISECONDS" to /proc/optest runs that load in the writer. Reading gives the
 * microseconds of its parts, summed over all writers since the last read. On x86, the same form
 * changes the hardware of the writer's CPU.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "optest.h"

static atomic64_t totals[MAX_PARTS];

bool optest_coasts;
module_param_named(coasts, optest_coasts, bool, 0400);

/* Only a fatal signal ends this wait. */
static noinline void optest_hang(u64 *times)
{
	schedule_timeout_killable(MAX_SCHEDULE_TIMEOUT);
}

static void do_nothing(void *unused)
{
}

static void send_ipis(u64 *times)
{
	int cpu;

	for_each_online_cpu(cpu)
		smp_call_function_single(cpu, do_nothing, NULL, true);
}

static const struct {
	const char *name;
	optest_round *round;
} loads[] = {
	{ "shares", optest_shares },
	{ "irqs-off", optest_irqs_off },
	{ "contend", optest_contend },
	{ "naps", optest_naps },
	{ "periodic", optest_periodic },
	{ "sections", optest_sections },
	{ "twins", optest_twins },
	{ "chain", optest_chain },
	{ "deep", optest_deep },
	{ "contexts", optest_contexts },
	{ "mutex", optest_mutex },
	{ "ipis", send_ipis },
	{ "hang", optest_hang },
	{ "stall-irqs", optest_stall_irqs },
	{ "stall-preempt", optest_stall_preempt },
	{ "stall-bh", optest_stall_bh },
	{ "stall-softirq", optest_stall_softirq },
	{ "stall-hardirq", optest_stall_hardirq },
	{ "fight", optest_fight },
	{ "deadlock", optest_deadlock },
	{ "herd", optest_herd },
	{ "short-sections", optest_short_sections },
#ifdef CONFIG_X86
	{ "lost-cpu", optest_lost_cpu },
	{ "second-sender", optest_second_sender },
	{ "stray-nmi", optest_stray_nmi },
#endif
};

static int run_load(const char *name, u64 end, u64 *times)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(loads); i++) {
		if (strcmp(name, loads[i].name))
			continue;
		do {
			loads[i].round(times);
			cond_resched();
		} while (ktime_get_ns() < end && !fatal_signal_pending(current));
		return 0;
	}
	return optest_lock_load(name, end, times);
}

static ssize_t optest_write(struct file *file, const char __user *from, size_t size,
			    loff_t *position)
{
	char text[48] = "", name[sizeof(text)];
	unsigned int milliseconds, i;
	u64 times[MAX_PARTS] = {};
	int err;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%s %u", name, &milliseconds) != 2)
		return -EINVAL;
	if (IS_ENABLED(CONFIG_X86) && !optest_set_hardware(name, milliseconds))
		return size;
	err = run_load(name, ktime_get_ns() + (u64)milliseconds * NSEC_PER_MSEC, times);
	for (i = 0; i < MAX_PARTS; i++)
		atomic64_add(times[i], &totals[i]);
	return err ?: size;
}

static int optest_show(struct seq_file *file, void *unused)
{
	int i;

	for (i = 0; i < MAX_PARTS; i++)
		seq_printf(file, "%lld\n", atomic64_xchg(&totals[i], 0) / NSEC_PER_USEC);
	return 0;
}

static int optest_open(struct inode *inode, struct file *file)
{
	return single_open(file, optest_show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = optest_open,
	.proc_read = seq_read,
	.proc_write = optest_write,
	.proc_release = single_release,
};

static int __init optest_init(void)
{
	if (optest_locks_init() || !proc_create("optest", 0600, NULL, &operations)) {
		optest_locks_exit();
		return -ENOMEM;
	}
	optest_scene_init();
	optest_calls_init();
	optest_deferred_init();
	optest_memory_init();
#ifdef CONFIG_X86
	optest_nmis_init();
	proc_create_single("optest_registers", 0400, NULL, optest_show_registers);
#endif
	return 0;
}

static void __exit optest_exit(void)
{
	remove_proc_entry("optest", NULL);
	optest_locks_exit();
	optest_scene_exit();
	optest_calls_exit();
	optest_deferred_exit();
	optest_memory_exit();
#ifdef CONFIG_X86
	remove_proc_entry("optest_registers", NULL);
	optest_nmis_exit();
#endif
}

module_init(optest_init);
module_exit(optest_exit);
MODULE_DESCRIPTION("Loads with known answers, for the tests of oprofile");
MODULE_LICENSE("GPL");
