// SPDX-License-Identifier: GPL-2.0-or-later
/* The classic steps. Each runs under the command lock, and may find its work half done. */
#include <fcntl.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/prior_state.h"
#include "libdb/session_dir.h"
#include "tools/opcontrol/actions.h"
#include "tools/opcontrol/daemonrc.h"
#include "tools/opcontrol/flight.h"
#include "tools/opcontrol/lookout.h"

#define DUMP_STEP_MS 50
#define DUMP_PATIENCE_MS 60000

struct step {
	const struct op_request *request;
	struct op_settings settings;
	struct op_settings flight; /* the same, with what --keep adds and is not to be saved */
	pid_t daemon; /* or 0 */
	int lock;
};

static struct op_error *no_daemon_to_dump(void)
{
	return op_error_verbatim(
		"Unable to complete dump of oprofile data: is the oprofile daemon running?");
}

static struct op_error *save_changes(struct step *step, bool pending)
{
	struct op_error *err;

	if (!step->request->changes.count)
		return NULL;
	err = op_daemonrc_save(&step->settings, pending);
	if (!err && pending)
		puts("The profiling daemon is currently active, so changes to the configuration\n"
		     "will be used the next time you restart oprofile after a --shutdown or --deinit.");
	return err;
}

static struct op_error *set_up(struct step *step)
{
	struct op_error *err = op_setup_check(&step->settings.setup, stderr);

	err = err ?: save_changes(step, step->daemon);
	/* Old scripts expect the mount after any call. --start will say why there is none. */
	if (!err)
		op_error_destroy(op_module_set_up());
	return err;
}

/* Returns false if no clock of nmi-timer is in use, and none was tried. */
static bool read_clock_state(char *text, size_t size)
{
	return op_read_line(OP_MOUNT_POINT "/nmi_clock_state", text, size) > 0 &&
		strcmp(text, "none") != 0;
}

static void show_sampler(void)
{
	char state[32];

	if (op_read_line(OP_MOUNT_POINT "/state", state, sizeof(state)) > 0 && strchr(state, ' '))
		fprintf(stderr, "opcontrol: the sampler is%s\n", strchr(state, ' '));
}

static struct op_error *start_daemon(struct step *step, bool enable)
{
	struct op_error *err =
		op_module_set_up() ?: op_setup_start_daemon(&step->flight.setup, step->lock, -1);

	if (err)
		return err;
	err = enable ? op_client_start_sampling(op_control_daemon_pid()) : NULL;
	err = err ?: save_changes(step, false);
	if (err)
		op_error_destroy(op_client_request(op_control_daemon_pid(), "shutdown"));
	return err;
}

/* A setting that was refused must not stay in the module, where the next start would find it. */
static struct op_error *launch(struct step *step, bool enable)
{
	_cleanup_(op_prior_state_deinit) struct op_prior_state before;
	struct op_error *err = op_prior_state_init(&before) ?: start_daemon(step, enable);

	if (err)
		return op_error_first(err, op_prior_state_restore(&before));
	puts("Daemon started.");
	return NULL;
}

static struct op_error *start(struct step *step)
{
	bool enable = step->request->action == OP_ACTION_START;
	struct op_error *err;

	if (step->daemon && step->request->flight.keep_ns)
		return op_error_hint(
			op_error_new("the daemon runs already, so --keep would do nothing"),
			"end it first with: opcontrol --shutdown");
	step->flight.setup = step->settings.setup;
	err = op_flight_set_up(step->request, &step->flight);
	if (!err && (!step->daemon || step->request->changes.count))
		err = op_setup_check(&step->flight.setup, stderr);
	if (!err && step->daemon) {
		/* Also wakes a daemon that was stopped, and proves that it works. */
		err = op_client_request(step->daemon, "ping") ?: save_changes(step, true);
		err = err ?: enable ? op_client_start_sampling(step->daemon) : NULL;
	} else if (!err) {
		err = launch(step, enable);
	}
	if (!err && enable) {
		puts("Profiler running.");
		fflush(stdout);
		show_sampler();
	}
	return err;
}

static struct op_error *store_after_stop(pid_t daemon)
{
	bool goes_on;
	struct op_error *err = op_client_request_store(daemon, "stop", &goes_on);

	if (goes_on)
		fputs("opcontrol: reports have all samples now. profile.db gets them in the background; 'opcontrol --dump' waits for that\n",
		      stderr);
	return err;
}

static struct op_error *stop(struct step *step, bool shut_down)
{
	struct op_error *err = NULL;

	if (!step->daemon) {
		fputs("Daemon not running\n", stderr);
		if (step->request->action == OP_ACTION_SHUTDOWN && step->request->by_letter)
			fputs("opcontrol: -h means --shutdown; for help, use --help\n", stderr);
		return op_client_take_failure();
	}
	if (op_driver_enabled()) {
		puts("Stopping profiling.");
		err = op_driver_enable(false);
	}
	if (!shut_down)
		return err ?: store_after_stop(step->daemon);
	puts("Killing daemon.");
	err = op_error_first(err, op_client_request_store(step->daemon, "shutdown", NULL));
	op_daemonrc_promote();
	return err;
}

static struct op_error *deinit(struct step *step)
{
	struct op_error *err = step->daemon ? stop(step, true) : op_client_take_failure();

	fflush(stdout);
	if (op_module_state().loaded)
		fputs("Unloading oprofile module\n", stderr);
	return op_error_first(op_module_restore((struct op_module_state){}), err);
}

static bool daemon_has_the_session(const struct step *step)
{
	char wanted[PATH_MAX], running[PATH_MAX];

	if (!step->daemon || !step->request->changes.count)
		return step->daemon;
	return realpath(step->settings.setup.session_dir, wanted) &&
		realpath(OP_SESSION_LINK, running) && !strcmp(wanted, running);
}

static struct op_error *reset_or_save(struct step *step)
{
	const char *name = step->request->save_name, *dir = step->settings.setup.session_dir;
	_cleanup_free_ char *request = name ? op_format("save %s", name) : strdup("reset");
	struct op_error *err = name ? op_session_name_check(name) : NULL;
	struct op_session_dir session_dir;

	if (err || !request)
		return err ?: op_error_no_memory();
	/* A dump makes the daemon's folder again if it was removed, so that we can recognise it. */
	if (step->daemon && access(OP_SESSION_LINK, F_OK) < 0)
		err = op_client_request(step->daemon, "dump");
	if (err)
		return err;
	if (daemon_has_the_session(step)) {
		err = op_client_request_store(step->daemon, request, NULL);
		if (!err)
			puts("Signalling daemon... done");
		return err;
	}
	if (access(dir, F_OK) < 0)
		return NULL;
	err = op_session_dir_init(&session_dir, dir, false);
	err = err    ?:
		name ? op_session_dir_save(&session_dir, name) :
		       op_session_dir_reset(&session_dir);
	op_session_dir_deinit(&session_dir);
	return err;
}

static struct op_error *status(struct step *step)
{
	char state[32], clock[2 * OP_REASON_SIZE];

	if (step->daemon)
		printf("Daemon %s: pid %d\n", op_driver_enabled() ? "running" : "paused",
		       step->daemon);
	else
		puts("Daemon not running");
	op_settings_print(&step->settings, stdout);
	if (op_read_line(OP_MOUNT_POINT "/state", state, sizeof(state)) > 0 && strchr(state, ' '))
		printf("Sampler in use:%s\n", strchr(state, ' '));
	if (read_clock_state(clock, sizeof(clock)))
		printf("NMI clock in use: %s\n", clock);
	op_flight_print_status(step->daemon, step->settings.setup.session_dir, stdout);
	return NULL;
}

/* A daemon that was killed has left its log, and its number. That is never used to find a process.
 */
static void recover(const char *path)
{
	struct op_session_dir session_dir;
	_cleanup_close_ int dir = -1;
	struct op_error *err;

	op_error_destroy(op_dir_open(path, NULL, &dir));
	if (dir < 0 || unlinkat(dir, "lock", 0) < 0)
		return;
	fputs("Detected stale lock file. Removing.\n", stderr);
	err = op_session_dir_init(&session_dir, path, false) ?:
							       op_session_dir_recover(&session_dir);
	if (err)
		op_error_print(err, "opcontrol", stderr);
	op_error_destroy(err);
	op_session_dir_deinit(&session_dir);
}

static struct op_error *load_settings(struct step *step)
{
	enum op_action action = step->request->action;
	struct op_error *err;

	if (!step->daemon && step->lock >= 0)
		op_daemonrc_promote();
	err = op_daemonrc_load(&step->settings, action != OP_ACTION_STATUS || !step->daemon);
	/* Bad saved settings must never keep the user from stopping or unloading. */
	if (err &&
	    (action == OP_ACTION_STOP || action == OP_ACTION_SHUTDOWN ||
	     action == OP_ACTION_DEINIT)) {
		op_error_print(err, "opcontrol", stderr);
		op_error_destroy(err);
		err = NULL;
	}
	err = err ?: op_request_apply(step->request, &step->settings);
	if (!err && !step->daemon && action != OP_ACTION_STATUS)
		recover(step->settings.setup.session_dir);
	return err;
}

static struct op_error *dispatch(struct step *step)
{
	switch (step->request->action) {
	case OP_ACTION_INIT:
		return op_module_set_up();
	case OP_ACTION_START:
	case OP_ACTION_START_DAEMON:
		return start(step);
	case OP_ACTION_DUMP:
		if (step->daemon)
			return op_client_request_store(step->daemon, "dump", NULL);
		return op_client_take_failure() ?: no_daemon_to_dump();
	case OP_ACTION_STOP:
	case OP_ACTION_SHUTDOWN:
		return stop(step, step->request->action == OP_ACTION_SHUTDOWN);
	case OP_ACTION_RESET:
	case OP_ACTION_SAVE:
		return reset_or_save(step);
	case OP_ACTION_SNAPSHOT:
		return op_flight_snapshot(step->daemon, step->request->save_name);
	case OP_ACTION_DEINIT:
		return deinit(step);
	case OP_ACTION_STATUS:
		return status(step);
	default:
		return set_up(step);
	}
}

struct op_error *op_act(const struct op_request *request)
{
	struct step step = { .request = request, .lock = -1 };
	_cleanup_(op_lookout_end) struct op_lookout lookout = {};
	/* --status changes nothing, and must not have to wait for a command that is at work. */
	struct op_error *err =
		request->action == OP_ACTION_STATUS ? NULL : op_control_lock_commands(&step.lock);

	op_lookout_begin(&lookout);
	op_settings_init(&step.settings);
	step.daemon = op_control_daemon_pid();
	err = err ?: load_settings(&step);
	err = err ?: dispatch(&step);
	op_settings_deinit(&step.settings);
	op_settings_deinit(&step.flight);
	op_close_at(&step.lock);
	return err;
}

static s64 last_dump(void)
{
	struct stat status;

	return stat(OP_SESSION_LINK "/complete_dump", &status) < 0 ? 0 :
								     op_nanoseconds(status.st_mtim);
}

/* Anyone may write to "dump". The daemon answers by making complete_dump anew. */
struct op_error *op_dump_unprivileged(void)
{
	_cleanup_close_ int watch = inotify_init1(IN_CLOEXEC);
	s64 before = last_dump();
	struct op_error *err;

	if (!op_driver_in_use() ||
	    (watch >= 0 && inotify_add_watch(watch, OP_SESSION_LINK, IN_CLOSE_WRITE) < 0))
		return no_daemon_to_dump();
	err = op_driver_write("dump", "1");
	for (int waited = 0; !err && waited < DUMP_PATIENCE_MS; waited += DUMP_STEP_MS) {
		/* A small kernel may have no inotify. */
		if (op_wait_readable(watch, DUMP_STEP_MS) > 0 || last_dump() > before)
			return NULL;
	}
	return err ?: no_daemon_to_dump();
}
