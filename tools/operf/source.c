// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"
#include "tools/operf/host_processes.h"
#include "tools/operf/source.h"

/* A larger ring is there to outlast our delays, so it must not wake us any later. */
#define MAX_WAKEUP_BYTES (128 << 10)
/*
 * Each sample takes the room of a whole copy, however little of the stack there is. So copies are
 * as large as lets a ring hold this many.
 */
#define COPIES_IN_RING 256
#define MIN_COPY_BYTES (8 << 10)
/* A ring of 4 MiB or more gets these instead. Programs such as fio have frames of 40 KiB. */
#define LARGE_COPIES_IN_RING 80
#define LARGE_COPY_BYTES (48 << 10)
#define LARGEST_RING_BYTES (8 << 20)
#define WAKEUP_COPIES 32
#define TABLE_PATIENCE (5 * NSEC_PER_SEC)
/* What perf_event_open() takes in place of a thread. */
#define ALL_TASKS (-1)

#ifdef __x86_64__
#define HOST_REGISTERS op_perf_x86_64_registers
#else
#define HOST_REGISTERS op_perf_arm64_registers
#endif

struct reading {
	u64 count;
	u64 running_ns;
	u64 lost; /* stays 0 on a kernel without PERF_FORMAT_LOST */
};

static size_t ring_bytes(const struct op_perf_source *source)
{
	return source->ring_pages * sysconf(_SC_PAGESIZE);
}

static size_t copy_bytes(const struct op_perf_source *source)
{
	if (ring_bytes(source) >= LARGE_COPIES_IN_RING * (size_t)LARGE_COPY_BYTES)
		return LARGE_COPY_BYTES;
	return MAX(ring_bytes(source) / COPIES_IN_RING, MIN_COPY_BYTES);
}

static void ask_for_copies(const struct op_perf_source *source, struct perf_event_attr *attr,
			   size_t bytes)
{
	if (!source->unwinds || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = op_perf_registers_mask(&HOST_REGISTERS);
	attr->sample_stack_user = bytes;
}

/* Each field costs the kernel about 45 instructions, so a sample has none that its ring tells. */
static u64 common_fields(const struct op_perf_source *source)
{
	return PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		(source->shares_rings ? PERF_SAMPLE_IDENTIFIER : 0) |
		(source->off_cpu ? PERF_SAMPLE_CPU : 0) |
		(source->sees_cgroups ? PERF_SAMPLE_CGROUP : 0);
}

/* The news is the records about tasks and mappings. */
static void ask_for_news(const struct op_perf_source *source, struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = 1;
	attr->cgroup = source->sees_cgroups;
}

static bool has_varying_period(const struct op_perf_source *source, size_t counter)
{
	const struct op_event_row *row = &source->recording->events[counter];

	return row->is_weighted && !row->count;
}

static struct op_error *find_fields(struct op_perf_source *source)
{
	for (size_t i = 0; i < source->events->count; i++) {
		_cleanup_free_ char *format = op_tracepoint_format(source->events->items[i].name);

		source->places[i] = op_field_search_in(&source->fields, format);
	}
	if (!op_field_values_init(&source->translator.fields, source->recording, &source->fields))
		return op_error_no_memory();
	return op_field_search_end(&source->fields);
}

static struct perf_event_attr describe(const struct op_perf_source *source, size_t counter)
{
	struct perf_event_attr attr = {
		.sample_period = source->events->items[counter].count,
		.sample_type = common_fields(source) |
			(source->callgraph || source->translator.drops_chains ?
				 PERF_SAMPLE_CALLCHAIN :
				 0),
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING |
			(source->translator.is_told_of_losses ? PERF_FORMAT_LOST : 0),
		.disabled = 1,
		.enable_on_exec = source->at_exec,
		.inherit = source->pid != 0,
		/*
		 * A clock fires in a guest whatever this says. If it excluded guests, newer kernels
		 * would pass those samples off as the host's kernel.
		 */
		.exclude_guest = op_event_type_is_hardware(source->events->items[counter].type),
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = MIN(ring_bytes(source) / 4,
					source->unwinds ? WAKEUP_COPIES * copy_bytes(source) :
							  MAX_WAKEUP_BYTES),
	};

	/*
	 * With PERF_SAMPLE_PERIOD, the kernel writes one record for each hit, and the translator
	 * does the counting.
	 */
	if (source->events->items[counter].adds_amounts)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (source->places[counter].field || source->places[counter].weight)
		attr.sample_type |= PERF_SAMPLE_RAW;
	if (has_varying_period(source, counter)) {
		attr.sample_type |= PERF_SAMPLE_PERIOD;
		attr.freq = 1;
		attr.sample_freq = source->recording->run.frequency;
	}
	ask_for_copies(source, &attr, copy_bytes(source));
	op_event_to_attr(&source->events->items[counter], &attr);
	return attr;
}

/* Wakers may be outside the workload, so their event brings the names and mappings of all tasks. */
static struct perf_event_attr describe_scheduler(const struct op_perf_source *source, u32 which)
{
	const struct perf_event_attr *chosen = which == OP_PERF_WAKING ?
		&source->off_cpu_events.waking :
		&source->off_cpu_events.switching;
	struct perf_event_attr first = describe(source, 0), attr = *chosen;

	attr.sample_type |= common_fields(source);
	attr.read_format = first.read_format;
	attr.sample_id_all = attr.use_clockid = 1;
	attr.clockid = first.clockid;
	attr.context_switch = which == OP_PERF_SWITCHING;
	attr.inherit = attr.context_switch && first.inherit;
	attr.enable_on_exec = attr.context_switch && first.enable_on_exec;
	attr.disabled = attr.context_switch || !source->at_exec;
	if (which == OP_PERF_WAKING && source->pid)
		ask_for_news(source, &attr);
	/*
	 * Switches can be many more than samples, so their copies are small. Wake-ups are those of
	 * the whole system, and far too many to copy their stacks.
	 */
	if (which == OP_PERF_SWITCHING)
		ask_for_copies(source, &attr, MIN_COPY_BYTES);
	return attr;
}

static struct op_error *attach(struct op_perf_source *source, struct op_perf_ring *ring, int fd,
			       u32 counter)
{
	struct op_open_event *event = op_array_add(&source->opened);

	if (!event) {
		close(fd);
		return op_error_no_memory();
	}
	*event = (struct op_open_event){ fd, !ring->page, counter, 0 };
	if (ring->page)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ?
			op_error_os(errno, "cannot share a ring") :
			NULL;
	if (op_perf_ring_map(ring, fd, source->ring_pages)) {
		epoll_ctl(source->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
		return NULL;
	}
	source->ring_refused = true;
	source->opened.count--;
	op_close_at(&fd);
	return op_error_hint(op_error_os(errno, "cannot map a ring"),
			     "raise kernel.perf_event_mlock_kb, or 'ulimit -l'");
}

/*
 * The news has an event of its own, as the kernel counts lost records by their event. That one is
 * not bound to a cgroup, which tasks may join with mappings that they have made outside.
 */
static struct op_error *open_news(struct op_perf_source *source, pid_t task, int cpu,
				  struct op_perf_ring *ring)
{
	struct perf_event_attr attr = describe(source, 0);
	int fd;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.freq = 0;
	attr.sample_period = 0;
	attr.ksymbol = source->events->items[0].kernel;
	ask_for_news(source, &attr);
	fd = op_perf_open(&attr, task, cpu);
	if (fd < 0)
		return errno == ESRCH ? NULL :
					op_perf_explain(errno, source->events->items, task < 0);
	return attach(source, ring, fd, OP_PERF_NEWS);
}

/* Sets *@lacked if this kind of core does not have the event. */
static struct op_error *open_event(struct op_perf_source *source, size_t counter, pid_t task,
				   int cpu, struct op_perf_ring *ring, bool *lacked)
{
	struct perf_event_attr attr = describe(source, counter);
	struct op_error *err;
	int fd;

	fd = source->cgroup < 0 ? op_perf_open(&attr, task, cpu) :
				  op_perf_open_in_cgroup(&attr, source->cgroup, cpu);
	if (fd < 0 && errno == ESRCH)
		return NULL;
	if (fd < 0 && op_perf_cpu_lacks(&source->events->items[counter], errno)) {
		*lacked = true;
		return NULL;
	}
	/* New cgroups get their part of perf only once any controller has been enabled. */
	if (fd < 0 && errno == ENOENT && source->cgroup >= 0)
		return op_error_hint(
			op_error_new("the kernel's perf events do not know this cgroup"),
			"enable any controller, as in 'echo +pids >/sys/fs/cgroup/cgroup.subtree_control'; or use opcontrol");
	if (fd < 0)
		return op_perf_explain(errno, &source->events->items[counter], task < 0);
	err = attach(source, ring, fd, counter);
	if (err)
		return err;
	ioctl(fd, PERF_EVENT_IOC_ID, &ring->id);
	return op_perf_translator_add_id(&source->translator, ring->id, counter, cpu) ?
		NULL :
		op_error_no_memory();
}

static struct op_error *open_scheduler_event(struct op_perf_source *source, u32 which, pid_t task,
					     int cpu, struct op_perf_ring *ring)
{
	struct perf_event_attr attr = describe_scheduler(source, which);
	int fd = op_perf_open(&attr, task, cpu);
	u64 id = 0;

	if (fd < 0)
		return errno == ESRCH ? NULL : op_error_os(errno, "cannot follow the scheduler");
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	source->translator.no_memory |=
		!op_perf_translator_set_event(
			&source->translator, which,
			&(struct op_perf_event){ attr, .records_per_sample = 1 }) ||
		!op_perf_translator_add_id(&source->translator, id, which, cpu);
	return attach(source, ring, fd, which);
}

static struct op_error *open_on_cpu(struct op_perf_source *source, int cpu, const op_ids *tasks)
{
	struct op_perf_ring *ring = op_array_add(&source->rings);
	struct op_error *err = ring ? NULL : op_error_no_memory();

	op_array_for_each(task, tasks)
		err = err ?: open_news(source, *task, cpu, ring);
	for (size_t counter = 0; !err && counter < source->events->count; counter++) {
		bool lacked = false;

		op_array_for_each(task, tasks)
			err = err ?: open_event(source, counter, *task, cpu, ring, &lacked);
		source->recording->events[counter].unsupported_cpus += lacked;
	}
	for (size_t i = 0; !err && source->off_cpu && i < tasks->count; i++)
		err = open_scheduler_event(source, OP_PERF_SWITCHING, tasks->items[i], cpu, ring);
	if (!err && source->off_cpu_events.has_waking && ring->page)
		err = open_scheduler_event(source, OP_PERF_WAKING, -1, cpu, ring);
	return err;
}

static struct op_error *open_on_cpus(struct op_perf_source *source, const op_ids *cpus,
				     const op_ids *tasks)
{
	struct op_error *err = NULL;

	for (size_t counter = 0; counter < source->events->count; counter++)
		source->recording->events[counter].unsupported_cpus = 0;
	op_array_for_each(cpu, cpus)
		err = err ?: open_on_cpu(source, *cpu, tasks);
	for (size_t counter = 0; !err && counter < source->events->count; counter++) {
		if (source->recording->events[counter].unsupported_cpus == (s64)cpus->count)
			err = op_perf_explain(ENOENT, &source->events->items[counter],
					      !source->pid);
	}
	return err;
}

static void close_events(struct op_perf_source *source)
{
	op_array_for_each(ring, &source->rings)
		op_perf_ring_close(ring);
	op_array_for_each(event, &source->opened) {
		if (!event->owns_ring)
			close(event->fd);
	}
	source->rings.count = source->opened.count = 0;
}

static struct op_error *open_events(struct op_perf_source *source)
{
	op_ids cpus = {}, tasks = {};
	struct op_error *err = op_list_cpus(NULL, &cpus);

	if (!err && source->pid)
		err = op_list_threads(source->pid, &tasks);
	else if (!err && !op_array_push(&tasks, ALL_TASKS))
		err = op_error_no_memory();
	source->shares_rings = source->events->count > 1 || tasks.count > 1 || source->off_cpu;
	/* Linux has the first from 6.0 on, and the second from 5.7. */
	source->translator.is_told_of_losses =
		op_perf_knows((struct perf_event_attr){ .read_format = PERF_FORMAT_LOST });
	source->sees_cgroups = op_cgroups_serve_perf() && op_cgroups_differ_to_perf() &&
		op_perf_knows((struct perf_event_attr){ .sample_type = PERF_SAMPLE_CGROUP });
	err = err ?: find_fields(source);
	for (u32 counter = 0; !err && counter < source->events->count; counter++) {
		const struct op_event *event = &source->events->items[counter];
		struct op_perf_event described = {
			.attr = describe(source, counter),
			.row = &source->recording->events[counter],
			.records_per_sample =
				event->adds_amounts && !has_varying_period(source, counter) ?
				event->count :
				1,
			.skips_caller = event->skips_caller,
			.places = source->places[counter],
		};

		if (!op_perf_translator_set_event(&source->translator, counter, &described))
			err = op_error_no_memory();
	}
	source->ring_pages =
		op_perf_ring_pages(cpus.count, source->unwinds ? LARGEST_RING_BYTES : 0);
	err = err ?: open_on_cpus(source, &cpus, &tasks);
	/*
	 * The user's other rings count against the same limit. All of our rings shrink, or the last
	 * CPUs would get none.
	 */
	while (source->ring_refused && source->ring_pages > 1) {
		op_error_destroy(err);
		close_events(source);
		source->ring_refused = false;
		source->ring_pages /= 2;
		err = open_on_cpus(source, &cpus, &tasks);
	}
	free(cpus.items);
	free(tasks.items);
	return err;
}

static void switch_all(struct op_perf_source *source, unsigned long request)
{
	op_array_for_each(event, &source->opened)
		ioctl(event->fd, request, 0);
}

static void read_max_rate(struct op_perf_source *source)
{
	struct timespec tick = {};
	char text[32];

	op_read_line("/proc/sys/kernel/perf_event_max_sample_rate", text, sizeof(text));
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	source->translator.throttle_limit =
		(struct op_throttle_limit){ strtoull(text, NULL, 10), tick.tv_nsec };
}

static void tell_idle_from_outside(struct op_perf_source *source)
{
	struct op_perf_translator *translator = &source->translator;

	op_host_kernel_find(&source->kernel, "cpu_startup_entry", &translator->idle_start,
			    &translator->idle_end);
	if (!source->pid)
		op_recording_note(
			source->recording,
			translator->idle_end ?
				"operf ran in a PID namespace; the tasks beyond it are called [outside], and their user code has no names" :
				"operf ran in a PID namespace, without the kernel's names; idle time and the tasks beyond the namespace are both called [outside]");
}

static void follow_modules(void *context)
{
	struct op_perf_source *source = context;

	source->translator.code.kernel_version += op_host_kernel_update(&source->kernel);
}

struct op_error *op_perf_source_open(struct op_perf_source *source)
{
	struct op_process *command;
	struct op_error *err;
	bool with_kernel = false;

	source->epoll = epoll_create1(EPOLL_CLOEXEC);
	/* The next file is read only when an answer has been taken, so answers wake us too. */
	epoll_ctl(source->epoll, EPOLL_CTL_ADD, op_inspector_fd(source->recording->inspector),
		  &(struct epoll_event){ .events = EPOLLIN });
	op_perf_translator_init(&source->translator, source->recording, &source->files.machine);
	err = op_host_files_init(&source->files, source->recording, source->unwinds);
	if (err)
		return err;
	source->files.are_of_workload = source->pid;
	if (source->unwinds)
		epoll_ctl(source->epoll, EPOLL_CTL_ADD, op_job_queue_fd(source->files.unwind_jobs),
			  &(struct epoll_event){ .events = EPOLLIN });
	source->translator.code.registers = &HOST_REGISTERS;
	source->translator.hides_tasks = op_host_hides_tasks();
	source->translator.drops_chains =
		source->translator.hides_tasks && !source->pid && !source->callgraph;
	source->translator.all_are_targets = source->pid || source->cgroup >= 0;
	source->translator.switches.all_are_targets = source->pid;
	source->translator.launched = source->off_cpu && source->at_exec ? source->pid : 0;
	if (source->off_cpu)
		op_off_cpu_choose(&source->off_cpu_events, &source->translator);
	for (size_t i = 0; i < source->events->count; i++)
		with_kernel |= source->events->items[i].kernel;
	err = open_events(source) ?:
		op_host_kernel_init(&source->kernel, &source->translator.code.kernel,
				    source->recording, source->kernel_name, with_kernel);
	if (err)
		return err;
	source->recording->code_keeper.code = (struct op_running_code){ .map = source->kernel.map,
									.refresh = follow_modules,
									.context = source };
	if (source->translator.hides_tasks)
		tell_idle_from_outside(source);
	source->started = op_now();
	source->idle_before = op_cpus_idle_ns();
	/* The events start before /proc is read, so a change in between is in the records. */
	if (!source->at_exec)
		switch_all(source, PERF_EVENT_IOC_ENABLE);
	if (source->off_cpu && !source->at_exec)
		op_off_cpu_find_threads(&source->translator.switches, source->pid, source->started);
	if (!source->at_exec || source->off_cpu_events.has_waking)
		op_host_read_processes(&source->translator.code.processes,
				       source->off_cpu_events.has_waking ? 0 : source->pid);
	command = op_processes_find(&source->translator.code.processes, source->command_beside);
	if (command)
		command->is_target = true;
	return NULL;
}

void op_perf_source_close(struct op_perf_source *source)
{
	close_events(source);
	free(source->rings.items);
	free(source->opened.items);
	op_perf_translator_deinit(&source->translator);
	op_host_files_deinit(&source->files);
	if (source->files.recording)
		op_close_at(&source->epoll);
}

static struct reading read_event(int fd)
{
	struct reading reading = {};

	return read(fd, &reading, sizeof(reading)) > 0 ? reading : (struct reading){};
}

void op_perf_source_measure_time(struct op_perf_source *source)
{
	struct op_run *run = &source->recording->run;

	run->duration_ns = (s64)(source->read_until - source->started);
	run->cpu_ns = 0;
	op_array_for_each(event, &source->opened)
		run->cpu_ns += event->counter ? 0 : (s64)read_event(event->fd).running_ns;
	/* The events of tasks and cgroups run only while those do. */
	run->busy_ns = run->cpu_ns;
	if (!source->pid && source->cgroup < 0)
		run->busy_ns = source->idle_before < 0 ?
			0 :
			MAX(run->cpu_ns - (op_cpus_idle_ns() - source->idle_before), 1);
}

/* Asks each event what it has lost. This interrupts each CPU. */
static void trace_losses(struct op_perf_source *source)
{
	source->losses_traced = source->translator.lost;
	if (!source->translator.is_told_of_losses)
		return;
	op_array_for_each(event, &source->opened) {
		u64 lost = read_event(event->fd).lost;

		if (lost <= event->lost)
			continue;
		op_perf_translator_lose_of(&source->translator, event->counter, lost - event->lost);
		event->lost = lost;
	}
}

static void note_hidden_losses(struct op_perf_source *source)
{
	bool may_hide_loss = false;

	op_array_for_each(ring, &source->rings)
		may_hide_loss |= op_perf_ring_may_hide_loss(ring);
	if (may_hide_loss && !source->translator.is_told_of_losses)
		op_recording_note(
			source->recording,
			"a ring was full at the end, and a kernel before 6.0 does not say how many samples that lost; raise kernel.perf_event_mlock_kb, or take fewer samples");
}

/* At the end there is time to wait for each table in turn. */
static struct op_error *catch_up(struct op_perf_source *source, bool last)
{
	struct op_job_queue *jobs = source->files.unwind_jobs;
	struct op_error *err = jobs ? op_job_queue_collect(jobs) : NULL;

	op_perf_translator_catch_up(&source->translator, TABLE_PATIENCE);
	while (!err && last && source->translator.awaited) {
		err = op_job_queue_wait(jobs, TABLE_PATIENCE);
		op_perf_translator_catch_up(&source->translator, 0);
	}
	return err;
}

struct op_error *op_perf_source_read(struct op_perf_source *source, bool last)
{
	struct epoll_event events[64];
	struct op_error *err;
	u64 now = op_now();

	if (last)
		switch_all(source, PERF_EVENT_IOC_DISABLE);
	while (epoll_wait(source->epoll, events, ARRAY_SIZE(events), 0) == ARRAY_SIZE(events))
		;
	follow_modules(source);
	/* The kernel lowers it by itself. */
	read_max_rate(source);
	op_perf_rings_read(&source->rings, last ? UINT64_MAX : now, &source->translator.handlers,
			   &source->translator);
	source->read_until = now;
	err = catch_up(source, last);
	/* A ring tells of a loss only with its next record, and after the last there is none. */
	if (last || source->losses_traced != source->translator.lost)
		trace_losses(source);
	if (last) {
		op_perf_source_measure_time(source);
		note_hidden_losses(source);
		op_switches_finish(&source->translator.switches, now);
		op_processes_name_late_code(&source->translator.code.processes);
	}
	source->translator.no_memory |= source->translator.switches.no_memory;
	err = op_error_first(err, source->files.error);
	source->files.error = NULL;
	if (source->translator.no_memory)
		return err ?: op_error_no_memory();
	return err;
}
