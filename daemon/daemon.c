// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "daemon/daemon.h"
#include "daemon/messages.h"
#include "lib/base/cpus.h"
#include "lib/base/file.h"
#include "lib/collect/locks.h"
#include "lib/collect/memory.h"
#include "lib/collect/spans.h"
#include "lib/collect/waits.h"
#include "lib/driver/control.h"
#include "lib/driver/driver.h"
#include "libdb/incidents.h"

/* These two are only there for old scripts. */
#define PID_FILE "lock"
#define DUMP_FILE "complete_dump"

/* How often the symbols that are no longer needed are dropped. */
#define TIDYING_INTERVAL (30 * NSEC_PER_SEC)

static void write_marker(struct op_daemon *daemon, const char *name, int number, const char *end)
{
	_cleanup_close_ int fd = -1;

	unlinkat(daemon->session_dir.top, name, 0);
	fd = openat(daemon->session_dir.top, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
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
	struct op_recording *recording = &daemon->recorder.recording;
	char only[8], pid[24], cgroup[24], off_cpu[24], locks[24], deferred[24], stalls[24];
	char memory[24];
	struct op_error *err;

	err = op_driver_read("target_only", only, sizeof(only)) ?:
		op_driver_read("target_pid", pid, sizeof(pid));
	err = err ?: op_driver_read("target_cgroup", cgroup, sizeof(cgroup));
	err = err ?: op_driver_read("off_cpu", off_cpu, sizeof(off_cpu));
	err = err ?: op_driver_read("locks", locks, sizeof(locks));
	err = err ?: op_driver_read("deferred", deferred, sizeof(deferred));
	err = err ?: op_driver_read("stalls", stalls, sizeof(stalls));
	err = err ?: op_driver_read("memory", memory, sizeof(memory));
	if (!err && (deferred[0] != '0' || memory[0] != '0'))
		err = op_kprobes_check();
	if (err)
		return err;
	recording->run.keep_ns = options->flight.keep_ns;
	recording->run.only_pid = only[0] == '0' || cgroup[0] != '0' ? 0 : strtol(pid, NULL, 10);
	if (off_cpu[0] != '0') {
		op_recording_keep_waits(recording);
		recording->collector.keep |= OP_SEPARATE_THREAD;
	}
	if (locks[0] != '0')
		op_recording_keep_locks(recording);
	if (options->calls)
		op_recording_keep_calls(recording);
	if (deferred[0] != '0')
		op_recording_keep_requests(recording);
	if (memory[0] != '0')
		op_recording_keep_memory(recording, strtoull(memory, NULL, 10));
	if (options->timeline || options->run_command || options->flight.keep_ns) {
		recording->collector.keeps_times = true;
		recording->collector.keep |= OP_SEPARATE_THREAD | OP_SEPARATE_CPU;
		recording->looks_for_stalls = stalls[0] != '0';
	}
	recording->run.command = options->run_command;
	recording->run.separate = options->separate;
	recording->run.cpus = op_strings_add(&recording->images.strings, cpus);
	daemon->recorder.filter.paths = options->image_filter;
	daemon->recorder.filter.by_application = options->separate & OP_SEPARATE_LIBRARY;
	memcpy(recording->events, options->events, sizeof(options->events));
	return NULL;
}

/* The classic steps add to the current session, but the profile of one command must stay whole. */
static struct op_error *set_run_aside(struct op_session_dir *session_dir, bool is_for_flight)
{
	char name[OP_NUMBERED_NAME_SIZE];
	struct op_error *err = op_session_dir_set_run_aside(session_dir, is_for_flight, name);
	const char *why =
		is_for_flight ? "has samples of its own" : "was recorded by --run or operf";

	if (!err && name[0])
		fprintf(stderr, "oprofiled: %s/" OP_CURRENT " %s; it is now session:%s\n",
			session_dir->samples_path,
			op_incident_number(name) ? "is of a flight recorder that was cut off" : why,
			name);
	return err;
}

static void publish(struct op_daemon *daemon)
{
	_cleanup_free_ char *path = realpath(daemon->options->session_dir, NULL);

	unlink(OP_FAILURE_FILE);
	unlink(OP_SESSION_LINK);
	if (path && symlink(path, OP_SESSION_LINK) < 0)
		op_message("cannot make " OP_SESSION_LINK ": %s", strerror(errno));
	if (!daemon->options->run_command)
		write_marker(daemon, PID_FILE, getpid(), "");
	op_message_event("oprofiled started");
	op_message("kernel pointer size: %zu", sizeof(u64));
	op_message("sampler: %s", daemon->recorder.recording.run.sampler);
}

struct op_error *op_daemon_init(struct op_daemon *daemon, const struct op_daemon_options *options)
{
	bool is_run = options->run_command, is_flight = options->flight.keep_ns;
	struct op_error *err;
	char cpus[4096];

	*daemon = (struct op_daemon){
		.options = options,
		.session_dir = { .top = -1, .samples = -1 },
		.source = { .buffer = -1, .read_timer = -1 },
		.next_tidying = op_now() + TIDYING_INTERVAL,
		.lock = -1,
	};
	err = op_session_dir_init(&daemon->session_dir, options->session_dir, is_run);
	err = err ?: op_messages_open(&daemon->session_dir);
	err = err ?:
		    op_recorder_init(&daemon->recorder, is_run ? OP_SEPARATE_ALL : options->separate);
	err = err ?: op_control_lock_daemon(&daemon->lock);
	/* The lock comes first, so that opcontrol can find us if those CPUs have no time for us. */
	err = err ?: stay_on_sampled_cpus(cpus, sizeof(cpus));
	err = err ?: describe_run(daemon, cpus);
	err = err ?: op_buffer_source_open(&daemon->source, &daemon->recorder.recording, options);
	err = err ?:
		    op_flight_init(&daemon->flight, &daemon->recorder, &daemon->source,
				   &options->flight);
	if (!err && !is_run)
		err = set_run_aside(&daemon->session_dir, is_flight);
	err = err ?:
		op_recorder_prepare(&daemon->recorder, &daemon->session_dir, !is_run && !is_flight);
	/* A run begins when its command does, which may yet fail. */
	if (!err && !is_run)
		err = op_recorder_begin(&daemon->recorder);
	if (err)
		return err;
	op_flight_leave_key(&daemon->flight);
	publish(daemon);
	return NULL;
}

void op_daemon_deinit(struct op_daemon *daemon)
{
	op_flight_deinit(&daemon->flight);
	op_buffer_source_close(&daemon->source);
	op_recorder_deinit(&daemon->recorder);
	if (daemon->lock >= 0) {
		unlinkat(daemon->session_dir.top,
			 daemon->options->run_command ? DUMP_FILE : PID_FILE, 0);
		unlink(OP_SESSION_LINK);
		unlink(OP_CONTROL_SOCKET);
	}
	op_session_dir_deinit(&daemon->session_dir);
}

/*
 * Chooses the symbol tables that no sample will need after the next drain and flush. Returns the
 * epoch to give to drop_unused() then.
 */
static u64 pick_unused(struct op_daemon *daemon, bool all)
{
	op_user_map_pick_idle(&daemon->source.user, all);
	return daemon->source.kernel.epoch;
}

static void drop_unused(struct op_daemon *daemon, u64 picked)
{
	op_kernel_map_forget(&daemon->source.kernel.map, picked);
	op_user_map_drop_idle(&daemon->source.user);
}

/* No folder is walked while samples are taken: the search then makes do with @while_sampling. */
static struct op_error *find_modules(struct op_daemon *daemon, enum op_module_effort while_sampling)
{
	return op_module_search_start(&daemon->source.kernel.search,
				      daemon->source.status.enabled ? while_sampling :
								      OP_MODULES_WALK);
}

static struct op_error *flush(struct op_daemon *daemon, bool tidies)
{
	u64 picked = tidies ? pick_unused(daemon, false) : 0;
	/* Each segment of a flight recorder must have the counts of its own calls. */
	struct op_error *err =
		daemon->flight.recorder ? op_buffer_source_fetch_calls(&daemon->source) : NULL;

	err = err ?: op_buffer_source_drain(&daemon->source) ?: op_flight_look_out(&daemon->flight);
	err = err ?: op_recorder_flush(&daemon->recorder);
	if (err || !tidies)
		return err;
	drop_unused(daemon, picked);
	daemon->next_tidying = op_now() + TIDYING_INTERVAL;
	if (daemon->options->verbose)
		op_message("flushed; %" PRId64 " samples taken",
			   daemon->recorder.recording.run.taken);
	return NULL;
}

struct op_error *op_daemon_flush(struct op_daemon *daemon)
{
	return flush(daemon, op_now() >= daemon->next_tidying);
}

/* Returns @refusal, after which no marker is owed any more. */
static struct op_error *settle_marker(struct op_daemon *daemon, struct op_error *refusal)
{
	const struct op_storing *storing = &daemon->recorder.storing;

	if (!refusal && !op_storing_has_reached(storing, daemon->marker_position))
		return NULL;
	if (!refusal && daemon->owes_marker)
		write_marker(daemon, DUMP_FILE, 1, "\n");
	/* Later dumps get a marker of their own. */
	daemon->owes_marker &= !refusal && op_storing_is_pending(storing);
	daemon->marker_position = storing->wanted;
	return refusal;
}

struct op_error *op_daemon_dump(struct op_daemon *daemon, bool stores, struct op_error **refusal)
{
	struct op_recorder *recorder = &daemon->recorder;
	struct op_error *err;

	recorder->ring.was_busy = true;
	stores = stores && !daemon->flight.recorder;
	/* The samples are safe first, as the names may take long. */
	err = op_buffer_source_fetch_calls(&daemon->source) ?: flush(daemon, false);
	/* Between the repeats of --run, sampling may start again at any moment. */
	if (!err && !daemon->options->run_command)
		err = find_modules(daemon, OP_MODULES_LOOK_UP);
	err = err ?: op_recorder_await_names(recorder) ?: flush(daemon, true);
	if (err)
		return err;
	if (!daemon->owes_marker)
		daemon->marker_position = recorder->writer->written;
	daemon->owes_marker = true;
	*refusal = settle_marker(
		daemon, stores ? op_storing_request(&recorder->storing, recorder->writer) : NULL);
	return NULL;
}

struct op_error *op_daemon_collect_store(struct op_daemon *daemon)
{
	struct op_recorder *recorder = &daemon->recorder;

	return settle_marker(daemon, op_storing_collect(&recorder->storing, recorder->writer));
}

static struct op_error *conclude(struct op_daemon *daemon, bool is_kept)
{
	struct op_error *err = op_recorder_begin(&daemon->recorder), *refusal = NULL;

	err = err				    ?:
		op_flight_look_out(&daemon->flight) ?:
						      op_flight_save(&daemon->flight, true, &refusal);
	if (refusal)
		op_message_error(refusal);
	op_error_destroy(refusal);
	op_flight_remove_key(&daemon->flight);
	if (!err && is_kept)
		err = find_modules(daemon, OP_MODULES_CONCLUDE);
	err = err ?: op_recorder_conclude(&daemon->recorder, is_kept);
	op_message("-- OProfile Statistics --");
	op_message("Nr. samples: %" PRId64, daemon->recorder.recording.run.taken);
	return err;
}

struct op_error *op_daemon_new_session(struct op_daemon *daemon, const char *name,
				       struct op_error **refusal)
{
	struct op_error *err;
	u64 picked;

	if (daemon->flight.snapshot.time)
		*refusal = op_error_hint(op_error_new("a snapshot is under way"), "try again");
	else if (name)
		*refusal = op_session_dir_check_name(&daemon->session_dir, name);
	if (*refusal)
		return NULL;
	picked = pick_unused(daemon, true);
	err = op_buffer_source_drain(&daemon->source) ?: conclude(daemon, name);
	if (err)
		return err;
	drop_unused(daemon, picked);
	op_buffer_source_restart_figures(&daemon->source);
	err = op_recorder_start_over(&daemon->recorder, name, refusal);
	*refusal = settle_marker(daemon, *refusal);
	return err;
}

struct op_error *op_daemon_next_run(struct op_daemon *daemon)
{
	struct op_error *err =
		op_buffer_source_drain(&daemon->source) ?: op_recorder_next_run(&daemon->recorder);

	op_buffer_source_restart_figures(&daemon->source);
	return err;
}

struct op_error *op_daemon_finish(struct op_daemon *daemon)
{
	struct op_error *err, *trouble = NULL;

	/* This fails if the mount point has gone. Closing the buffer stops the sampling anyway. */
	op_error_destroy(op_driver_enable(false));
	err = op_buffer_source_drain(&daemon->source);
	if (err)
		return err;
	/* If opcontrol was killed before it could say how its run went, any samples are kept. */
	if (daemon->recorder.stage != OP_RECORDER_BEGUN &&
	    (daemon->cancelled || !daemon->source.status.enabled_ns))
		return NULL;
	err = conclude(daemon, true) ?:
		op_recorder_close(&daemon->recorder, OP_CLOSE_PATIENCE_MS, &trouble);
	if (trouble)
		op_message_error(trouble);
	op_error_destroy(trouble);
	if (!err && daemon->owes_marker)
		write_marker(daemon, DUMP_FILE, 1, "\n");
	return err;
}
