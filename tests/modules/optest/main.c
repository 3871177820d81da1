// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing "LOAD MILLISECONDS" to /proc/optest runs that load in the writer. Reading gives the
 * microseconds of its parts, summed over all writers since the last read.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "optest.h"

static atomic64_t totals[MAX_PARTS];

#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>

static DEFINE_PER_CPU(int, nmi_expected);

static int claim_nmi(unsigned int type, struct pt_regs *regs)
{
	return this_cpu_xchg(nmi_expected, 0) ? NMI_HANDLED : NMI_DONE;
}

static void send_nmi(bool claimed)
{
	int cpu;

	local_irq_disable();
	cpu = !smp_processor_id();
	if (!claimed || !xchg(per_cpu_ptr(&nmi_expected, cpu), 1))
		apic->send_IPI(cpu, NMI_VECTOR);
	local_irq_enable();
}

static void second_sender(u64 *times)
{
	send_nmi(true);
	udelay(100);
	times[0] += NSEC_PER_USEC;
}

static void stray_nmi(u64 *times)
{
	send_nmi(false);
	msleep(50);
}
#endif

static const struct {
	const char *name;
	optest_round *round;
} loads[] = {
	{ "shares", optest_shares },	    { "irqs-off", optest_irqs_off },
	{ "contend", optest_contend },	    { "periodic", optest_periodic },
	{ "sections", optest_sections },    { "twins", optest_twins },
	{ "chain", optest_chain },	    { "deep", optest_deep },
	{ "contexts", optest_contexts },    { "mutex", optest_mutex },
#ifdef CONFIG_X86
	{ "second-sender", second_sender }, { "stray-nmi", stray_nmi },
#endif
};

static void run_load(optest_round *round, unsigned int milliseconds)
{
	u64 end = ktime_get_ns() + (u64)milliseconds * NSEC_PER_MSEC, times[MAX_PARTS] = {};
	int i;

	do {
		round(times);
		cond_resched();
	} while (ktime_get_ns() < end);
	for (i = 0; i < MAX_PARTS; i++)
		atomic64_add(times[i], &totals[i]);
}

static ssize_t optest_write(struct file *file, const char __user *from, size_t size,
			    loff_t *position)
{
	char text[48] = "", name[sizeof(text)];
	unsigned int milliseconds, i;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%s %u", name, &milliseconds) != 2)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(loads); i++) {
		if (!strcmp(name, loads[i].name)) {
			run_load(loads[i].round, milliseconds);
			return size;
		}
	}
	return -EINVAL;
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
	if (!proc_create("optest", 0600, NULL, &operations))
		return -ENOMEM;
#ifdef CONFIG_X86
	register_nmi_handler(NMI_LOCAL, claim_nmi, 0, KBUILD_MODNAME);
#endif
	return 0;
}

static void __exit optest_exit(void)
{
	remove_proc_entry("optest", NULL);
#ifdef CONFIG_X86
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
}

module_init(optest_init);
module_exit(optest_exit);
MODULE_DESCRIPTION("Loads with known answers, for the tests of oprofile");
MODULE_LICENSE("GPL");
