// SPDX-License-Identifier: GPL-2.0-or-later
/* Counts events, without samples. */
#include <limits.h>

#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/base/options.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/base/workload.h"
#include "lib/events/open.h"
#include "lib/profile/protect.h"

#define MAX_INTERVAL_MS 86400000
#define WATCH_INTERVAL (100 * NSEC_PER_MSEC)

struct reading {
	u64 count;
	u64 enabled;
	u64 running;
};

struct counter {
	int fd;
	size_t event;
	int group; /* the CPU or thread that it is shown under, or -1 */
	bool repeats_time; /* another counter of this task and event has the same time enabled */
	struct reading last;
};

/* Where an event is counted, on a machine with several kinds of core. */
struct coverage {
	size_t counters;
	bool has_gaps;
	struct op_cpus gaps; /* the CPUs that lack the event */
};

struct request {
	struct op_event_list events;
	int mode; /* the key of the option that says what to count, or 0 for a command */
	char *targets;
	op_ids watched;
	const char *output;
	u64 interval_ms;
	u64 times;
	bool by_thread, by_cpu, brief, verbose;
	op_ids mixed_cpus; /* all CPUs if they are of several kinds, else none */
	struct coverage coverage[OP_MAX_COUNTERS];
	OP_ARRAY(struct counter) counters;
};

static const struct op_option options[] = {
	{ .help = "What to count (a command, or one of these)" },
	{ 'p', "process-list", "PIDS", "these processes, until they end or Ctrl-C" },
	{ 'r', "thread-list", "TIDS", "these threads" },
	{ 'C', "cpu-list", "CPUS", "all that runs on these CPUs" },
	{ 's', "system-wide", NULL, "all that runs" },
	{ .help = "Options" },
	{ 'e', "events", "LIST", "each as NAME:UNITMASK:KERNEL:USER (default: cycles)" },
	{ 't', "separate-thread", NULL, "one count for each thread that is there at the start" },
	{ 'c', "separate-cpu", NULL, "one count for each CPU" },
	{ 'i', "time-interval", "MS[:TIMES]", "show and restart the counts this often" },
	{ 'b', "brief-format", NULL, "lines of [CPU or TID,]EVENT,COUNT,PERCENT" },
	{ 'f', "output", "FILE", "or --output-file: write there, not to standard output" },
	{ 'f', "output-file", "FILE", NULL },
	{ 'V', "verbose", NULL, "show how the events are encoded" },
	{}
};

static const struct op_program program = {
	.name = "ocount",
	.usage =
		"[OPTION]... [COMMAND [ARGUMENT]...]\nCount events. Where counters had to be shared, the counts are scaled up.",
	.examples =
		"  ocount -e page-faults,context-switches make\n  sudo ocount --system-wide --separate-cpu --time-interval=1000:2",
	.options = options,
	.runs_command = true,
};

static struct op_error *set_interval(struct request *request, const struct op_argument *argument)
{
	struct op_argument part = *argument;
	char *rest = argument->value;
	struct op_error *err;

	part.value = strsep(&rest, ":");
	err = op_argument_number(&part, 1, MAX_INTERVAL_MS, &request->interval_ms);
	part.value = rest;
	return err ?: rest ? op_argument_number(&part, 1, INT_MAX, &request->times) : NULL;
}

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	switch (argument->key) {
	case 'e':
		return op_event_list_add(&request->events, argument->value, false);
	case 'i':
		return set_interval(request, argument);
	case 'f':
		request->output = argument->value;
		return NULL;
	case 'p':
	case 'r':
	case 'C':
	case 's':
		if (request->mode)
			return op_error_new("--%s does not go with -%c", argument->name,
					    request->mode);
		request->mode = argument->key;
		request->targets = argument->value;
		return NULL;
	default:
		request->by_thread |= argument->key == 't';
		request->by_cpu |= argument->key == 'c';
		request->brief |= argument->key == 'b';
		request->verbose |= argument->key == 'V';
		return NULL;
	}
}

static struct op_error *check(const struct request *request, char **command)
{
	bool of_tasks = request->mode == 'p' || request->mode == 'r';

	if (!request->mode == !command)
		return op_error_hint(
			op_error_new("say one thing to count"),
			"give a command, --process-list, --thread-list, --cpu-list or --system-wide");
	if (request->by_thread && (!of_tasks || request->by_cpu))
		return op_error_new(
			"--separate-thread needs --process-list or --thread-list, and no --separate-cpu");
	return NULL;
}

static struct op_error *list_tasks(struct request *request, op_ids *tasks)
{
	_cleanup_free_ char *copy = strdup(request->targets);
	struct op_error *err = copy ? NULL : op_error_no_memory();
	struct op_argument part = { .name = request->mode == 'p' ? "process-list" : "thread-list" };
	char *rest = copy;
	u64 id;

	while (!err && (part.value = strsep(&rest, ","))) {
		err = op_argument_number(&part, 1, INT_MAX, &id);
		if (!err && request->mode == 'p')
			err = op_list_threads((pid_t)id, tasks);
		if (!err &&
		    (!op_array_push(&request->watched, (pid_t)id) ||
		     (request->mode == 'r' && !op_array_push(tasks, (pid_t)id))))
			err = op_error_no_memory();
	}
	return err;
}

static struct op_error *open_counter(struct request *request, struct counter counter, pid_t task,
				     int cpu)
{
	const struct op_event *event = &request->events.items[counter.event];
	struct coverage *coverage = &request->coverage[counter.event];
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.inherit = task >= 0 && request->mode != 'r',
		.disabled = !request->mode,
		.enable_on_exec = !request->mode,
	};

	op_event_to_attr(event, &attr);
	counter.fd = op_perf_open(&attr, task, cpu);
	if (counter.fd < 0 && errno == ESRCH)
		return request->mode == 'p' ? NULL : op_error_new("there is no thread %d", task);
	if (counter.fd < 0 && cpu >= 0 && op_perf_cpu_lacks(event, errno)) {
		coverage->has_gaps = true;
		CPU_SET_S(cpu, sizeof(coverage->gaps), coverage->gaps.sets);
		return NULL;
	}
	if (counter.fd < 0)
		return op_perf_explain(errno, event, task < 0);
	coverage->counters++;
	return op_array_push(&request->counters, counter) ? NULL : op_error_no_memory();
}

/*
 * A counter that follows a task to any CPU counts on only one kind of core, so each CPU gets its
 * own.
 */
static struct op_error *open_on_each_cpu(struct request *request, struct counter counter,
					 pid_t task)
{
	size_t before = request->counters.count;
	struct op_error *err = NULL;

	op_array_for_each(cpu, &request->mixed_cpus) {
		counter.repeats_time = request->counters.count > before;
		err = err ?: open_counter(request, counter, task, *cpu);
	}
	return err;
}

static struct op_error *open_counters(struct request *request, pid_t task, int cpu)
{
	struct op_error *err = NULL;

	for (size_t i = 0; !err && i < request->events.count; i++) {
		struct counter counter = { .event = i,
					   .group = request->by_cpu   ? cpu :
						   request->by_thread ? task :
									-1 };

		if (cpu < 0 && request->mixed_cpus.count &&
		    op_event_type_is_hardware(request->events.items[i].type))
			err = open_on_each_cpu(request, counter, task);
		else
			err = open_counter(request, counter, task, cpu);
	}
	return err;
}

static struct op_error *report_gaps(const struct request *request)
{
	char list[256];

	for (size_t i = 0; i < request->events.count; i++) {
		const struct coverage *coverage = &request->coverage[i];

		if (!coverage->has_gaps)
			continue;
		if (!coverage->counters)
			return op_perf_explain(ENOENT, &request->events.items[i], false);
		op_cpus_format(&coverage->gaps, list, sizeof(list));
		fprintf(stderr, "ocount: CPUs %s do not have the event %s, and are left out\n",
			list, request->events.items[i].name);
	}
	return NULL;
}

static int by_group(const void *left, const void *right, void *context _unused_)
{
	const struct counter *a = left, *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->event, b->event);
}

static struct op_error *open_all(struct request *request, pid_t command)
{
	bool of_cpus = request->mode == 'C' || request->mode == 's';
	op_ids tasks = {}, cpus = {};
	struct op_error *err = of_cpus || request->by_cpu ?
		op_list_cpus(of_cpus ? request->targets : NULL, &cpus) :
		NULL;

	if (!err && request->mode && !of_cpus)
		err = list_tasks(request, &tasks);
	if (!err && op_perf_has_kinds_of_core())
		err = op_list_cpus(NULL, &request->mixed_cpus);
	for (size_t task = 0; task < MAX(tasks.count, 1); task++) {
		for (size_t cpu = 0; !err && cpu < MAX(cpus.count, 1); cpu++)
			err = open_counters(request,
					    tasks.count	    ? tasks.items[task] :
						    command ?:
							      -1,
					    cpus.count ? cpus.items[cpu] : -1);
	}
	op_array_sort(&request->counters, by_group, NULL);
	free(tasks.items);
	free(cpus.items);
	return err ?: report_gaps(request);
}

static struct reading read_change(struct counter *counter)
{
	struct reading now = counter->last, before = counter->last;

	if (read(counter->fd, &now, sizeof(now)) == sizeof(now))
		counter->last = now;
	return (struct reading){ now.count - before.count,
				 counter->repeats_time ? 0 : now.enabled - before.enabled,
				 now.running - before.running };
}

static const char *with_commas(char text[32], u64 number)
{
	char *at = text + 31;

	*at = '\0';
	for (int digits = 0; !digits || number; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + number % 10);
	}
	return at;
}

/* Returns whether the count was scaled. */
static bool print_line(const struct request *request, const struct counter *counter,
		       struct reading sum, FILE *out)
{
	bool of_tasks = request->mode != 'C' && request->mode != 's';
	/* A task's counter for one CPU is enabled, but not running, while the task is elsewhere. */
	bool is_partial = sum.running < sum.enabled && !(request->by_cpu && of_tasks);
	/*
	 * What a task did on one kind of core says nothing of what it did on a kind that lacks the
	 * event, so such a count is not scaled.
	 */
	bool is_shared = is_partial && !(of_tasks && request->coverage[counter->event].has_gaps);
	double share = is_partial ? (double)sum.running / (double)sum.enabled : 1;
	u64 count = is_shared && sum.running ? (u64)((double)sum.count / share) : sum.count;
	const char *name = request->events.items[counter->event].name;
	char text[32];

	if (counter->group >= 0)
		fprintf(out, request->brief ? "%d," : "\t%-10d", counter->group);
	if (request->brief)
		fprintf(out, "%s,%" PRIu64 ",%.2f\n", name, count, 100 * share);
	else
		fprintf(out, "%s%-28s %-24s %.2f\n", counter->group >= 0 ? "" : "\t", name,
			with_commas(text, count), 100 * share);
	return is_shared;
}

static void print_counts(struct request *request, const char *what, s64 nanoseconds, FILE *out)
{
	struct counter *end = request->counters.items + request->counters.count;
	_cleanup_free_ char *lines = NULL;
	struct reading sum = {};
	bool scaled = false;
	struct op_text text;
	FILE *body = op_text_open(&text);

	for (struct counter *counter = request->counters.items; body && counter < end; counter++) {
		struct reading change = read_change(counter);

		sum = (struct reading){ sum.count + change.count, sum.enabled + change.enabled,
					sum.running + change.running };
		if (counter + 1 < end && !by_group(counter, counter + 1, NULL))
			continue;
		scaled |= print_line(request, counter, sum, body);
		sum = (struct reading){};
	}
	lines = op_text_close(&text);
	fputc('\n', out);
	if (request->interval_ms)
		fprintf(out,
			request->brief ? "timestamp,%ld\n" :
					 "Current time (seconds since epoch): %ld\n",
			(long)time(NULL));
	if (!request->brief) {
		fprintf(out,
			"Events were actively counted for %.1f seconds.\nEvent counts (%s) for ",
			(double)nanoseconds / NSEC_PER_SEC, scaled ? "scaled" : "actual");
		op_print_text(out, what);
		fprintf(out, ":\n\t%s%-28s %-24s %% time counted\n",
			request->by_cpu		   ? "CPU       " :
				request->by_thread ? "Thread    " :
						     "",
			"Event", "Count");
	}
	fputs(lines ?: "", out);
	fflush(out);
}

static bool all_have_ended(const struct request *request)
{
	op_array_for_each(id, &request->watched) {
		if (op_process_is_alive(*id))
			return false;
	}
	return request->watched.count;
}

static void count(struct request *request, struct op_workload *workload, FILE *out)
{
	const char *what = workload->command ? workload->command[0] :
		request->targets	     ?:
					       "the whole system";
	s64 interval = (s64)request->interval_ms * NSEC_PER_MSEC, start = op_now();
	s64 due = interval ? start + interval : OP_FOR_EVER;
	bool goes_on = true;

	for (u64 shown = 0; goes_on && (!request->times || shown < request->times);
	     shown++, due += interval) {
		do
			goes_on = op_workload_wait(workload,
						   request->watched.count ?
							   MIN(due, op_now() + WATCH_INTERVAL) :
							   due,
						   -1) &&
				!all_have_ended(request);
		while (goes_on && op_now() < due);
		print_counts(request, what, op_now() - start, out);
		start = op_now();
	}
	if (workload->command)
		op_workload_wait(workload, OP_FOR_EVER, -1);
}

static struct op_error *serve(struct request *request, char **command, int *status)
{
	_cleanup_(op_workload_deinit) struct op_workload workload;
	struct op_error *err = op_workload_init(&workload, command, NULL, 0);
	struct op_output output;

	err = err ?: op_event_list_adapt(&request->events, stderr);
	for (size_t i = 0; !err && request->verbose && i < request->events.count; i++)
		fprintf(stderr, "%s: type %u, config %#" PRIx64 "\n", request->events.items[i].name,
			request->events.items[i].type, request->events.items[i].config[0]);
	err = err ?: op_protect_from_report(NULL, request->output);
	err = err ?: op_output_open(&output, request->output);
	if (!err) {
		op_allow_many_files();
		err = op_workload_fork(&workload) ?: open_all(request, workload.pid);
		err = err ?: op_workload_release(&workload);
		if (!err)
			count(request, &workload, output.file);
		err = op_output_close(&output, err);
	}
	*status = workload.status;
	return err;
}

int main(int argc, char **argv)
{
	static struct request request;
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);
	int status = EXIT_SUCCESS, failure;

	op_output_handle_signals();
	if (!err && !parsed.done)
		err = check(&request, parsed.command) ?: serve(&request, parsed.command, &status);
	free(request.counters.items);
	free(request.watched.items);
	free(request.mixed_cpus.items);
	failure = op_error_exit_status(err, program.name);
	return status ?: failure;
}
