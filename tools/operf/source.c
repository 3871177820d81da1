// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "lib/base/text.h"
#include "tools/operf/source.h"

/* With its first page, this is what kernel.perf_event_mlock_kb allows a user by default. */
#define RING_BYTES (512 << 10)

static struct perf_event_attr describe(const struct op_perf_source *source, size_t counter)
{
	/* The first event also carries the news of tasks and mappings. */
	struct perf_event_attr attr = {
		.sample_period = source->events->items[counter].count,
		.sample_type =
			OP_PERF_SAMPLE_TYPE | (source->callgraph ? PERF_SAMPLE_CALLCHAIN : 0),
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.enable_on_exec = source->at_exec,
		.inherit = source->pid != 0,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = RING_BYTES / 4,
		.mmap = !counter,
		.mmap2 = !counter,
		.build_id = !counter,
		.comm = !counter,
		.comm_exec = !counter,
		.task = !counter,
		.ksymbol = !counter && source->events->items[0].kernel,
	};

	op_event_to_attr(&source->events->items[counter], &attr);
	return attr;
}

static struct op_error *attach(struct op_perf_source *source, struct op_perf_ring *ring, int fd)
{
	if (ring->page) {
		if (!op_array_push(&source->fds, fd)) {
			close(fd);
			return op_error_no_memory();
		}
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ?
			op_error_os(errno, "cannot share a ring") :
			NULL;
	}
	for (size_t pages = RING_BYTES / sysconf(_SC_PAGESIZE); pages; pages /= 2) {
		if (op_perf_ring_map(ring, fd, pages)) {
			epoll_ctl(source->epoll, EPOLL_CTL_ADD, fd,
				  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
			return NULL;
		}
	}
	op_close_at(&fd);
	return op_error_hint(op_error_os(errno, "cannot map a ring"),
			     "raise kernel.perf_event_mlock_kb, or 'ulimit -l'");
}

static struct op_error *open_event(struct op_perf_source *source, size_t counter, pid_t task,
				   int cpu, struct op_perf_ring *ring)
{
	struct perf_event_attr attr = describe(source, counter);
	int fd = op_perf_open(&attr, task, cpu);
	struct op_perf_id *entry;
	struct op_error *err;
	u64 id = 0;

	if (fd < 0 && errno == ESRCH)
		return NULL;
	/* Only one kind of core may have the event. The first must be everywhere. */
	if (fd < 0 && errno == ENOENT && counter && source->events->items[counter].cpus[0]) {
		source->recording->events[counter].unsupported_cpus +=
			task == source->pid || task < 0;
		return NULL;
	}
	if (fd < 0)
		return op_perf_explain(errno, &source->events->items[counter], task < 0);
	err = attach(source, ring, fd);
	if (err)
		return err;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	entry = op_table_get(&source->ids, &id);
	if (!entry || (!counter && !op_array_push(&source->clocks, fd)))
		return op_error_no_memory();
	entry->counter = (u32)counter;
	return NULL;
}

static struct op_error *open_events(struct op_perf_source *source)
{
	op_ids cpus = {}, tasks = {};
	struct op_error *err = op_list_cpus(NULL, &cpus);

	err = err ?: source->pid ? op_list_threads(source->pid, &tasks) : NULL;
	op_array_for_each(cpu, &cpus) {
		struct op_perf_ring *ring = op_array_add(&source->rings);

		err = err ?: ring ? NULL : op_error_no_memory();
		for (size_t task = 0; task < MAX(tasks.count, 1); task++) {
			for (size_t counter = 0; !err && counter < source->events->count; counter++)
				err = open_event(source, counter,
						 tasks.count ? tasks.items[task] : -1, *cpu, ring);
		}
	}
	free(cpus.items);
	free(tasks.items);
	return err;
}

static void switch_all(struct op_perf_source *source, unsigned long request)
{
	op_array_for_each(ring, &source->rings) {
		if (ring->page)
			ioctl(ring->fd, request, 0);
	}
	op_array_for_each(fd, &source->fds)
		ioctl(*fd, request, 0);
}

static void read_processes(struct op_perf_source *source)
{
	_cleanup_closedir_ DIR *all = source->pid ? NULL : opendir("/proc");
	const struct dirent *entry;
	u64 pid;

	if (source->pid)
		op_processes_read(&source->processes, source->pid);
	while (all && (entry = readdir(all))) {
		if (op_parse_number(entry->d_name, &pid))
			op_processes_read(&source->processes, (pid_t)pid);
	}
}

struct op_error *op_perf_source_open(struct op_perf_source *source)
{
	struct op_error *err;
	bool with_kernel = false;

	source->epoll = epoll_create1(EPOLL_CLOEXEC);
	source->ids = OP_TABLE(struct op_perf_id);
	op_processes_init(&source->processes, source->recording);
	for (size_t i = 0; i < source->events->count; i++)
		with_kernel |= source->events->items[i].kernel;
	err = open_events(source) ?:
		op_kernel_init(&source->kernel, source->recording, source->kernel_name,
			       with_kernel);
	if (err)
		return err;
	source->started = op_now();
	if (source->at_exec)
		return NULL;
	/* In this order, a change in between is in the records. */
	switch_all(source, PERF_EVENT_IOC_ENABLE);
	read_processes(source);
	return NULL;
}

void op_perf_source_close(struct op_perf_source *source)
{
	op_array_for_each(ring, &source->rings)
		op_perf_ring_close(ring);
	op_array_for_each(fd, &source->fds)
		close(*fd);
	free(source->rings.items);
	free(source->fds.items);
	free(source->clocks.items);
	op_table_clear(&source->ids);

	op_kernel_deinit(&source->kernel);
	op_processes_deinit(&source->processes);
	if (source->processes.recording)
		op_close_at(&source->epoll);
}

static void measure_time(struct op_perf_source *source, u64 now)
{
	struct op_run *run = &source->recording->run;
	u64 count_and_time[2];

	run->duration_ns = (s64)(now - source->started);
	run->cpu_ns = 0;
	op_array_for_each(fd, &source->clocks) {
		if (read(*fd, count_and_time, sizeof(count_and_time)) == sizeof(count_and_time))
			run->cpu_ns += (s64)count_and_time[1];
	}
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
	op_kernel_update(&source->kernel);
	op_perf_rings_read(&source->rings, last ? UINT64_MAX : now, &op_perf_source_reader, source);
	measure_time(source, now);
	err = source->processes.error;
	source->processes.error = NULL;
	return err ?: source->no_memory ? op_error_no_memory() : NULL;
}
