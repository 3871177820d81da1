// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "daemon/daemon.h"
#include "daemon/log.h"
#include "lib/base/cpus.h"
#include "lib/driver/control.h"
#include "lib/driver/driver.h"

/* These two are only there for old scripts. */
#define PID_FILE "lock"
#define DUMP_FILE "complete_dump"

static void write_marker(struct op_daemon *daemon, const char *name, int number, const char *end)
{
	_cleanup_close_ int fd = -1;

	unlinkat(daemon->layout.top, name, 0);
	fd = openat(daemon->layout.top, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd >= 0)
		dprintf(fd, "%d%s", number, end);
}

/* With --cpu, the other CPUs are not to run our processes either. */
static struct op_error *stay_on_sampled_cpus(char *list, size_t size)
{
	struct op_error *err = op_driver_read("cpus", list, size);
	struct op_cpus cpus, possible;

	if (err || !op_cpus_parse(&cpus, list))
		return err;
	if (op_cpus_read(&possible, "possible") && op_cpus_contain(&cpus, &possible))
		list[0] = '\0';
	else
		sched_setaffinity(0, sizeof(cpus), cpus.sets);
	return NULL;
}

static struct op_error *describe_run(struct op_daemon *daemon, const char *cpus)
{
	const struct op_daemon_options *options = daemon->options;
	struct op_recording *recording = &daemon->recording;
	char only[8], pid[24];
	struct op_error *err;

	err = op_driver_read("target_only", only, sizeof(only)) ?:
		op_driver_read("target_pid", pid, sizeof(pid));
	if (err)
		return err;
	recording->run.only_pid = only[0] == '0' ? 0 : strtol(pid, NULL, 10);
	recording->run.command = options->run_command;
	recording->run.separate = options->separate;
	recording->run.cpus = op_strings_add(&recording->images.strings, cpus);
	recording->collector.image_filter = options->image_filter;
	recording->collector.filter_by_application = options->separate & OP_SEPARATE_LIBRARY;
	memcpy(recording->events, options->events, sizeof(recording->events));
	return NULL;
}

static void publish(struct op_daemon *daemon)
{
	_cleanup_free_ char *path = realpath(daemon->options->session_dir, NULL);

	unlink(OP_FAILURE_FILE);
	unlink(OP_SESSION_LINK);
	if (path && symlink(path, OP_SESSION_LINK) < 0)
		op_log("cannot make " OP_SESSION_LINK ": %s", strerror(errno));
	if (!daemon->options->run_command)
		write_marker(daemon, PID_FILE, getpid(), "");
	op_log_event("oprofiled started");
	op_log("kernel pointer size: %zu", sizeof(u64));
	op_log("sampler: %s", daemon->recording.run.sampler);
}

struct op_error *op_daemon_init(struct op_daemon *daemon, const struct op_daemon_options *options)
{
	bool is_run = options->run_command;
	struct op_error *err;
	char cpus[4096];

	*daemon = (struct op_daemon){
		.options = options,
		.layout = { .top = -1, .samples = -1 },
		.source.buffer = -1,
		.lock = -1,
	};
	err = op_layout_init(&daemon->layout, options->session_dir, is_run);
	err = err ?: op_log_open(&daemon->layout);
	err = err ?: stay_on_sampled_cpus(cpus, sizeof(cpus));
	err = err ?:
		op_recording_init(&daemon->recording, is_run ? OP_SEPARATE_ALL : options->separate);
	err = err ?: op_control_lock_daemon(&daemon->lock);
	err = err ?: describe_run(daemon, cpus);
	err = err ?: op_source_open(&daemon->source, &daemon->recording, options);
	/* Only now, when little can fail any more, is an old session touched. */
	if (!err && is_run)
		err = op_layout_rotate(&daemon->layout);
	err = err ?: op_recording_open(&daemon->recording, &daemon->layout);
	if (!err)
		publish(daemon);
	return err;
}

void op_daemon_deinit(struct op_daemon *daemon)
{
	op_source_close(&daemon->source);
	op_recording_deinit(&daemon->recording);
	if (daemon->lock >= 0) {
		unlinkat(daemon->layout.top, daemon->options->run_command ? DUMP_FILE : PID_FILE,
			 0);
		unlink(OP_SESSION_LINK);
		unlink(OP_CONTROL_SOCKET);
	}
	op_layout_deinit(&daemon->layout);
}

struct op_error *op_daemon_flush(struct op_daemon *daemon)
{
	struct op_error *err =
		op_source_drain(&daemon->source) ?: op_recording_flush(&daemon->recording);

	if (!err && daemon->options->verbose)
		op_log("flushed; %" PRId64 " samples taken", daemon->recording.run.taken);
	return err;
}

struct op_error *op_daemon_dump(struct op_daemon *daemon)
{
	struct op_error *err = op_source_drain(&daemon->source);

	err = err ?: op_recording_await_names(&daemon->recording);
	err = err ?: op_daemon_flush(daemon);
	if (!err)
		write_marker(daemon, DUMP_FILE, 1, "\n");
	return err;
}

static struct op_error *close_session(struct op_daemon *daemon)
{
	struct op_error *trouble = NULL, *err = op_source_drain(&daemon->source);

	err = err ?: op_recording_close(&daemon->recording, &trouble);
	if (trouble)
		op_log_error(trouble);
	op_error_destroy(trouble);
	op_log("-- OProfile Statistics --");
	op_log("Nr. samples: %" PRId64, daemon->recording.run.taken);
	return err;
}

struct op_error *op_daemon_new_session(struct op_daemon *daemon, const char *name,
				       struct op_error **refusal)
{
	struct op_error *err;

	*refusal = name ? op_layout_check_name(&daemon->layout, name) : NULL;
	if (*refusal)
		return NULL;
	err = close_session(daemon);
	if (err)
		return err;
	*refusal = name ? op_layout_save(&daemon->layout, name) : op_layout_reset(&daemon->layout);
	op_source_restart_figures(&daemon->source);
	return op_recording_open(&daemon->recording, &daemon->layout);
}

struct op_error *op_daemon_next_run(struct op_daemon *daemon)
{
	struct op_error *err =
		op_source_drain(&daemon->source) ?: op_recording_next_run(&daemon->recording);

	op_source_restart_figures(&daemon->source);
	return err;
}

struct op_error *op_daemon_finish(struct op_daemon *daemon)
{
	/* This fails if the mount point has gone. Closing the buffer stops the sampling anyway. */
	op_error_destroy(op_driver_enable(false));
	return close_session(daemon);
}
