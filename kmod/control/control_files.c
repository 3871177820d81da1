// SPDX-License-Identifier: GPL-2.0-or-later
/* The small text files of oprofilefs: settings, switches and stats/. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "kmod/base/last_error.h"
#include "kmod/base/session_lock.h"
#include "kmod/base/settings.h"
#include "kmod/control/buffer_file.h"
#include "kmod/control/control_files.h"
#include "kmod/control/fs.h"
#include "kmod/control/session.h"
#include "kmod/sampling/pmu_probe.h"
#include "kmod/sampling/sampler.h"
#include "kmod/stream/cpu_buffer.h"

#define MAX_NUMBER_LENGTH 49

/*
 * One kind of control file. @show and @store run under the session's mutex, and get the private
 * data of the file's inode. Unless @while_running is set, a write fails while sampling runs.
 */
struct control {
	const struct file_operations operations;
	int (*show)(void *data, char *text);
	int (*store)(void *data, char *text);
	size_t max_length;
	bool while_running;
};

static bool have_pmu;

static const struct control *control_of(struct file *file)
{
	return container_of(file_inode(file)->i_fop, struct control, operations);
}

static ssize_t control_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	const struct control *control = control_of(file);
	ssize_t result;
	char *text;

	if (!control->show)
		return -EINVAL;
	text = kmalloc(PAGE_SIZE, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	mutex_lock(&op_session_mutex);
	result = control->show(file_inode(file)->i_private, text);
	mutex_unlock(&op_session_mutex);
	result = simple_read_from_buffer(to, size, position, text, result);
	kfree(text);
	return result;
}

/* The position stays at 0, so one descriptor can write again and again. */
static ssize_t control_write(struct file *file, const char __user *from, size_t size,
			     loff_t *position)
{
	const struct control *control = control_of(file);
	char *text;
	int err;

	if (!control->store || *position || size > control->max_length)
		return -EINVAL;
	if (!size)
		return 0;
	text = memdup_user_nul(from, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&op_session_mutex);
	if (op_session_state() == OP_SESSION_RUNNING && !control->while_running)
		err = -EBUSY;
	else
		err = control->store(file_inode(file)->i_private, text);
	mutex_unlock(&op_session_mutex);
	kfree(text);
	return err ?: size;
}

#define DEFINE_CONTROL(name, ...)                                                        \
	static const struct control name = { .operations = { .read = control_read,       \
							     .write = control_write,     \
							     .llseek = default_llseek }, \
					     __VA_ARGS__ }

/*
 * Scripts rely on this never failing, so it cannot use kstrtoul(). It stops at the first character
 * that is not part of a number.
 */
static unsigned long parse_number(const char *text)
{
	return simple_strtoul(text, NULL, 0);
}

static int show_number(void *data, char *text)
{
	return sprintf(text, "%lu\n", *(unsigned long *)data);
}

static int store_number(void *data, char *text)
{
	*(unsigned long *)data = parse_number(text);
	return 0;
}

DEFINE_CONTROL(number_control, .show = show_number, .store = store_number,
	       .max_length = MAX_NUMBER_LENGTH);

static int show_enable(void *data, char *text)
{
	return sprintf(text, "%d\n", op_session_state() == OP_SESSION_RUNNING);
}

static int store_enable(void *data, char *text)
{
	if (parse_number(text))
		return op_session_start();
	op_session_stop();
	return 0;
}

DEFINE_CONTROL(enable_control, .show = show_enable, .store = store_enable,
	       .max_length = MAX_NUMBER_LENGTH, .while_running = true);

static int store_dump(void *data, char *text)
{
	op_session_request_dump();
	return 0;
}

DEFINE_CONTROL(dump_control, .store = store_dump, .max_length = PAGE_SIZE, .while_running = true);

static int show_sampler(void *data, char *text)
{
	return sprintf(text, "%s\n", op_sampler_names[op_settings.sampler]);
}

static int store_sampler(void *data, char *text)
{
	int id = sysfs_match_string(op_sampler_names, text);

	if (id < 0)
		return id;
	op_settings.sampler = id;
	return 0;
}

DEFINE_CONTROL(sampler_control, .show = show_sampler, .store = store_sampler,
	       .max_length = MAX_NUMBER_LENGTH);

static int show_nmi_clock(void *data, char *text)
{
	return sprintf(text, "%s\n", op_nmi_clock_names[op_settings.nmi_clock]);
}

static int store_nmi_clock(void *data, char *text)
{
	int id = sysfs_match_string(op_nmi_clock_names, text);

	if (id < 0)
		return id;
	op_settings.nmi_clock = id;
	return 0;
}

DEFINE_CONTROL(nmi_clock_control, .show = show_nmi_clock, .store = store_nmi_clock,
	       .max_length = MAX_NUMBER_LENGTH);

static int show_pacer(void *data, char *text)
{
	return sprintf(text, "%d\n", op_settings.pacer_cpu);
}

static int store_pacer(void *data, char *text)
{
	int cpu;

	if (kstrtoint(text, 0, &cpu) || cpu < -1 || cpu >= (int)nr_cpu_ids)
		return -EINVAL;
	op_settings.pacer_cpu = cpu;
	return 0;
}

DEFINE_CONTROL(pacer_control, .show = show_pacer, .store = store_pacer,
	       .max_length = MAX_NUMBER_LENGTH);

static int show_cpus(void *data, char *text)
{
	return scnprintf(text, PAGE_SIZE, "%*pbl\n", cpumask_pr_args(&op_settings.cpus));
}

static int store_cpus(void *data, char *text)
{
	static struct cpumask parsed; /* too big for the stack */

	if (cpulist_parse(text, &parsed) || cpumask_empty(&parsed))
		return -EINVAL;
	cpumask_and(&op_settings.cpus, &parsed, cpu_possible_mask);
	return 0;
}

DEFINE_CONTROL(cpus_control, .show = show_cpus, .store = store_cpus, .max_length = PAGE_SIZE);

static int show_state(void *data, char *text)
{
	static const char *const names[] = {
		[OP_SESSION_CLOSED] = "closed",
		[OP_SESSION_PAUSED] = "paused",
		[OP_SESSION_RUNNING] = "running",
	};
	static struct op_status status; /* too big for the stack */

	if (op_session_state() == OP_SESSION_CLOSED)
		return sprintf(text, "%s\n", names[OP_SESSION_CLOSED]);
	op_session_status(&status);
	return sprintf(text, "%s %s\n", names[op_session_state()],
		       op_sampler_names[status.sampler]);
}

DEFINE_CONTROL(state_control, .show = show_state);

static int show_clock_state(void *data, char *text)
{
	static struct op_pace_status status; /* too big for the stack */

	if (op_session_state() == OP_SESSION_CLOSED)
		return sprintf(text, "none\n");
	op_sampler_pace_status(&status);
	return sprintf(text, "%s%s%s\n",
		       status.nmi_clock ? op_nmi_clock_names[status.nmi_clock] : "none",
		       status.fallback_reason[0] ? ", as " : "", status.fallback_reason);
}

DEFINE_CONTROL(clock_state_control, .show = show_clock_state);

static int show_last_error(void *data, char *text)
{
	return sprintf(text, "%s\n", op_last_error());
}

DEFINE_CONTROL(last_error_control, .show = show_last_error);

static const char *pmu_name(void)
{
#ifdef CONFIG_X86
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL ? "i386/arch_perfmon" :
							      "x86-64/generic";
#else
	return "arm/armv8-pmuv3";
#endif
}

/* The text has no newline, because old tools compare it exactly. */
static int show_cpu_type(void *data, char *text)
{
	return sprintf(text, "%s", have_pmu ? pmu_name() : "timer");
}

DEFINE_CONTROL(cpu_type_control, .show = show_cpu_type);

static int show_constant(void *data, char *text)
{
	return sprintf(text, "%lu\n", (unsigned long)data);
}

DEFINE_CONTROL(constant_control, .show = show_constant);

static int show_cpu_stat(void *data, char *text)
{
	unsigned long key = (unsigned long)data;

	return sprintf(text, "%lu\n", op_stat_read(key / OP_NR_STATS, key % OP_NR_STATS));
}

DEFINE_CONTROL(cpu_stat_control, .show = show_cpu_stat);

static int show_total_stat(void *data, char *text)
{
	unsigned long total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += op_stat_read(cpu, (unsigned long)data);
	return sprintf(text, "%lu\n", total);
}

DEFINE_CONTROL(total_stat_control, .show = show_total_stat);

static int add(struct dentry *dir, const char *name, umode_t mode, const struct control *control,
	       unsigned long data)
{
	return op_fs_create(dir, name, mode, &control->operations, (void *)data);
}

static int add_number(struct dentry *dir, const char *name, unsigned long *value)
{
	return add(dir, name, 0644, &number_control, (unsigned long)value);
}

static struct dentry *numbered_dir(struct dentry *parent, const char *prefix, int number)
{
	char name[16];

	snprintf(name, sizeof(name), "%s%d", prefix, number);
	return op_fs_mkdir(parent, name);
}

static int add_cpu_stats(struct dentry *stats, int cpu)
{
	static const char *const names[] = {
		[OP_STAT_RECEIVED] = "sample_received",
		[OP_STAT_OVERFLOW] = "sample_lost_overflow",
		[OP_STAT_INVALID] = "sample_invalid_eip",
		[OP_STAT_TRACE_ABORTED] = "backtrace_aborted",
	};
	struct dentry *dir = numbered_dir(stats, "cpu", cpu);
	unsigned int stat;
	int err = 0;

	for (stat = 0; !err && stat < ARRAY_SIZE(names); stat++)
		err = add(dir, names[stat], 0444, &cpu_stat_control, cpu * OP_NR_STATS + stat);
	return err;
}

static int add_total(struct dentry *stats, const char *name, enum op_stat stat)
{
	return add(stats, name, 0444, &total_stat_control, stat);
}

static int add_stats(struct dentry *root)
{
	struct dentry *dir = op_fs_mkdir(root, "stats");
	int cpu, err;

	/* The event buffer drops nothing: samples wait in their rings. */
	err = add(dir, "event_lost_overflow", 0444, &constant_control, 0);
	err = err ?: add_total(dir, "sample_lost_no_mm", OP_STAT_NO_MM);
	err = err ?: add_total(dir, "sample_lost_no_mapping", OP_STAT_NO_MAPPING);
	err = err ?: add_total(dir, "bt_lost_no_mapping", OP_STAT_TRACE_NO_MAPPING);
	for_each_possible_cpu(cpu)
		err = err ?: add_cpu_stats(dir, cpu);
	return err;
}

static int add_counter_basics(struct dentry *dir, struct op_counter_settings *counter)
{
	int err = add_number(dir, "enabled", &counter->enabled);

	err = err ?: add_number(dir, "count", &counter->count);
	err = err ?: add_number(dir, "kernel", &counter->kernel);
	return err ?: add_number(dir, "user", &counter->user);
}

/* The folder events/N and, if there is a PMU, the classic folder N show the same counter. */
static int add_counter(struct dentry *root, struct dentry *events, int number)
{
	struct op_counter_settings *counter = &op_settings.counters[number];
	struct dentry *dir = numbered_dir(events, "", number);
	int err = add_counter_basics(dir, counter);

	err = err ?: add_number(dir, "type", &counter->type);
	err = err ?: add_number(dir, "config", &counter->config);
	err = err ?: add_number(dir, "config1", &counter->config1);
	err = err ?: add_number(dir, "config2", &counter->config2);
	err = err ?: add(dir, "kprobe", 0600, &number_control, (unsigned long)&counter->kprobe);
	err = err ?: add_number(dir, "field", &counter->field);
	err = err ?: add_number(dir, "weight", &counter->weight);
	if (err || !have_pmu || number >= OP_CLASSIC_COUNTERS)
		return err;

	dir = numbered_dir(root, "", number);
	err = add_counter_basics(dir, counter);
	err = err ?: add_number(dir, "event", &counter->event);
	err = err ?: add_number(dir, "unit_mask", &counter->unit_mask);
	if (IS_ENABLED(CONFIG_X86))
		err = err ?: add_number(dir, "extra", &counter->extra);
	return err;
}

static int add_settings(struct dentry *root)
{
	struct dentry *events = op_fs_mkdir(root, "events");
	int i, err;

	err = add_number(root, "buffer_size", &op_settings.buffer_size);
	err = err ?: add_number(root, "buffer_watershed", &op_settings.buffer_watershed);
	err = err ?: add_number(root, "cpu_buffer_size", &op_settings.cpu_buffer_size);
	err = err ?: add_number(root, "backtrace_depth", &op_settings.backtrace_depth);
	err = err ?: add_number(root, "stream_version", &op_settings.stream_version);
	err = err ?: add_number(root, "frequency", &op_settings.frequency);
	err = err ?: add_number(root, "target_pid", &op_settings.target_pid);
	err = err ?: add_number(root, "target_cgroup", &op_settings.target_cgroup);
	err = err ?: add_number(root, "target_only", &op_settings.target_only);
	err = err ?: add_number(root, "off_cpu", &op_settings.off_cpu);
	err = err ?: add_number(root, "locks", &op_settings.locks);
	err = err ?: add_number(root, "calls", &op_settings.calls);
	err = err ?: add_number(root, "deferred", &op_settings.deferred);
	err = err ?: add_number(root, "memory", &op_settings.memory);
	err = err ?: add_number(root, "stalls", &op_settings.stalls);
	err = err ?: add_number(root, "keep", &op_settings.keep);
	err = err ?: add_number(root, "unwind_memory", &op_settings.unwind_memory);
	err = err ?: add(root, "sampler", 0644, &sampler_control, 0);
	err = err ?: add(root, "nmi_clock", 0644, &nmi_clock_control, 0);
	err = err ?: add(root, "pacer_cpu", 0644, &pacer_control, 0);
	err = err ?: add(root, "cpus", 0644, &cpus_control, 0);
	for (i = 0; i < OP_MAX_COUNTERS; i++)
		err = err ?: add_counter(root, events, i);
	return err;
}

int op_control_files_create(struct dentry *root)
{
	int err;

	have_pmu = !op_samplers_timer_forced() && op_pmu_present();
	mutex_lock(&op_session_mutex);
	op_settings_reset();
	mutex_unlock(&op_session_mutex);

	err = op_fs_create(root, "buffer", 0644, &op_buffer_operations, NULL);
	err = err ?: add(root, "enable", 0644, &enable_control, 0);
	err = err ?: add(root, "dump", 0666, &dump_control, 0);
	err = err ?: add(root, "cpu_type", 0644, &cpu_type_control, 0);
	err = err ?: add(root, "pointer_size", 0644, &constant_control, sizeof(void *));
	err = err ?: add(root, "state", 0444, &state_control, 0);
	err = err ?: add(root, "nmi_clock_state", 0444, &clock_state_control, 0);
	err = err ?: add(root, "last_error", 0444, &last_error_control, 0);
	err = err ?: add_settings(root);
	return err ?: add_stats(root);
}
