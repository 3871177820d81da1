// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/open.h"
#include "lib/events/sources.h"

struct adding {
	struct op_event_list *events;
	bool has_count;
};

static struct op_error *add_one(void *context, const char *spec)
{
	const struct adding *adding = context;
	struct op_event_list *events = adding->events;

	if (events->count == OP_MAX_COUNTERS)
		return op_error_new("at most %d events can be given", OP_MAX_COUNTERS);
	return op_event_parse(&events->items[events->count++], spec, adding->has_count);
}

struct op_error *op_event_list_add(struct op_event_list *events, const char *list, bool has_count)
{
	_cleanup_free_ char *copy = strdup(list);
	struct op_error *err = copy ? NULL : op_error_no_memory();
	char *rest = copy, *spec;

	while (!err && (spec = strsep(&rest, ",")))
		err = op_event_expand(spec, add_one, &(struct adding){ events, has_count });
	return err;
}

void op_event_to_attr(const struct op_event *event, struct perf_event_attr *attr)
{
	attr->type = event->type;
	attr->config = event->config[0];
	attr->config1 = event->config[1];
	attr->config2 = event->config[2];
	attr->exclude_kernel = !event->kernel;
	attr->exclude_hv = !event->kernel;
	attr->exclude_user = !event->user;
}

static int open_with(struct perf_event_attr *attr, int whose, int cpu, unsigned long flags)
{
	attr->size = sizeof(*attr);
	/* Linux 7.3 asks for privileges unless the stacks leave the kernel out too. */
	attr->exclude_callchain_kernel |= attr->exclude_kernel;
	return (int)syscall(SYS_perf_event_open, attr, whose, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC | flags);
}

int op_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return open_with(attr, pid, cpu, 0);
}

int op_perf_open_in_cgroup(struct perf_event_attr *attr, int cgroup, int cpu)
{
	return open_with(attr, cgroup, cpu, PERF_FLAG_PID_CGROUP);
}

bool op_perf_knows(struct perf_event_attr fields)
{
	_cleanup_close_ int fd = -1;

	fields.type = PERF_TYPE_SOFTWARE;
	fields.config = PERF_COUNT_SW_DUMMY;
	fields.exclude_kernel = 1;
	fd = op_perf_open(&fields, 0, -1);
	return fd >= 0;
}

bool op_perf_cpu_lacks(const struct op_event *event, int errnum)
{
	return errnum == ENOENT && op_event_type_is_hardware(event->type);
}

bool op_perf_has_kinds_of_core(void)
{
	return op_sysfs_kinds_of_core(OP_PMU_DIR) > 1;
}

static bool may_see_kernel(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
	_cleanup_close_ int fd = op_perf_open(&attr, 0, -1);

	return fd >= 0 || errno != EACCES;
}

static bool is_cycles(const struct op_event *event)
{
	return !strcmp(op_generic_event_description(event->name),
		       op_generic_event_description("cycles"));
}

struct op_error *op_event_list_adapt(struct op_event_list *events, FILE *notices)
{
	struct op_error *err = events->count ? NULL : op_event_list_add(events, "cycles", true);
	const char *program = program_invocation_short_name;
	bool kernel_left_out = false, has_counters = op_events_have_counters();

	for (struct op_event *event = events->items; !err && event < events->items + events->count;
	     event++) {
		if (!has_counters && is_cycles(event)) {
			fprintf(notices,
				"%s: this machine has no hardware counters; using the CPU clock (cpu-clock) for %s\n",
				program, event->name);
			*event = (struct op_event){ .kernel = event->kernel, .user = event->user };
			op_generic_event_find(event, "cpu-clock");
		} else if (!has_counters && op_event_type_is_hardware(event->type)) {
			err = op_error_hint(
				op_error_new("this machine has no hardware counters for %s",
					     event->name),
				"ophelp lists the events that it has");
		}
		if (event->kernel && event->user && !may_see_kernel()) {
			event->kernel = false;
			kernel_left_out = true;
		}
	}
	if (!err && kernel_left_out)
		fprintf(notices,
			"%s: the kernel is left out; to include it, be root or set kernel.perf_event_paranoid=1\n",
			program);
	return err;
}

struct op_error *op_perf_explain(int errnum, const struct op_event *event, bool system_wide)
{
	struct op_error *err = op_error_os(errnum, "the kernel refuses the event %s", event->name);
	char level[16];

	if (errnum != EACCES && errnum != EPERM)
		return op_error_hint(err, "ophelp lists the events of this machine");
	op_read_line("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level));
	return op_error_hint(
		err,
		"kernel.perf_event_paranoid is %s; be root, or set it to %d and choose a process of your own",
		level,
		system_wide	      ? 0 :
			event->kernel ? 1 :
					2);
}

static struct op_error *list_numbers(DIR *folder, op_ids *ids)
{
	const struct dirent *entry;
	u64 id;

	while ((entry = readdir(folder))) {
		if (op_parse_number(entry->d_name, &id) && !op_array_push(ids, (pid_t)id))
			return op_error_no_memory();
	}
	return NULL;
}

struct op_error *op_list_threads(pid_t pid, op_ids *ids)
{
	_cleanup_closedir_ DIR *threads = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	return threads ? list_numbers(threads, ids) : op_error_new("there is no process %d", pid);
}

struct op_error *op_list_processes(op_ids *ids)
{
	_cleanup_closedir_ DIR *processes = opendir("/proc");

	return processes ? list_numbers(processes, ids) : op_error_os(errno, "cannot read /proc");
}

/* A NULL @list is all that are online. */
struct op_error *op_list_cpus(const char *list, op_ids *ids)
{
	struct op_cpus online = {}, chosen;

	op_cpus_read(&online, "online");
	chosen = online;
	if (list && (!op_cpus_parse(&chosen, list) || !op_cpus_contain(&online, &chosen)))
		return op_error_hint(op_error_new("'%s' is no list of online CPUs", list),
				     "write it like 0,2-5");
	for (int cpu = 0; cpu < OP_MAX_CPUS; cpu++) {
		if (op_cpus_has(&chosen, cpu) && !op_array_push(ids, cpu))
			return op_error_no_memory();
	}
	return NULL;
}
