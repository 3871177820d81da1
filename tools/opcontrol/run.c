// SPDX-License-Identifier: GPL-2.0-or-later
/* opcontrol --run: one profile from start to report, which ignores the saved settings. */
#include <fcntl.h>
#include <sys/prctl.h>

#include "lib/base/cgroup.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/workload.h"
#include "lib/driver/client.h"
#include "lib/driver/temporary_profile.h"
#include "lib/render/summary.h"
#include "libdb/session_dir.h"
#include "tools/opcontrol/actions.h"
#include "tools/opcontrol/command_files.h"
#include "tools/opcontrol/flight.h"
#include "tools/opcontrol/lookout.h"

static s64 after(double seconds)
{
	return op_now() + (s64)(seconds * NSEC_PER_SEC);
}

/* The lookout reads all of /proc, so it runs only while the workload is not being measured. */
static struct op_error *stop_sampling(void)
{
	_cleanup_(op_lookout_end) struct op_lookout lookout = {};

	op_lookout_begin(&lookout);
	return op_driver_enable(false);
}

static struct op_error *begin_profile(struct op_temporary_profile *temporary,
				      const struct op_setup *setup)
{
	_cleanup_(op_lookout_end) struct op_lookout lookout = {};

	op_lookout_begin(&lookout);
	return op_temporary_profile_begin(temporary, setup);
}

static struct op_error *end_profile(struct op_temporary_profile *temporary, bool recorded)
{
	_cleanup_(op_lookout_end) struct op_lookout lookout = {};
	struct op_error *err;

	op_lookout_begin(&lookout);
	err = recorded ? NULL : op_client_request(temporary->daemon, "cancel");
	return op_error_first(err, op_temporary_profile_end(temporary));
}

/* Sets *@recorded once the run is being sampled. Only that replaces the earlier sessions. */
static struct op_error *record_once(const struct op_request *request, struct op_workload *workload,
				    const struct op_temporary_profile *temporary, bool *recorded)
{
	struct op_error *err = op_workload_fork(workload);
	s64 deadline;

	if (!err && !*recorded)
		err = op_workload_check_alive(workload);
	if (!err && request->delay) {
		err = op_workload_release(workload);
		if (!err && !op_workload_wait(workload, after(request->delay), -1)) {
			fputs("opcontrol: it was over before the delay was, so no samples were taken\n",
			      stderr);
			return NULL;
		}
	}
	err = err ?: op_client_start_sampling(temporary->daemon);
	err = err ?: op_workload_release(workload);
	if (err)
		return err;
	deadline = request->duration ? after(request->duration) : OP_FOR_EVER;
	err = *recorded ? NULL : op_client_request(temporary->daemon, "begin");
	*recorded = true;
	if (!err)
		op_workload_wait(workload, deadline, temporary->lifeline);
	/* Sampling ends with the daemon, and the next profile may be someone else's. */
	if (!err && op_wait_readable(temporary->lifeline, 0) == 0)
		err = stop_sampling();
	if (request->command)
		op_workload_wait(workload, OP_FOR_EVER, -1);
	return err;
}

/* The files are let go again, so that we keep no mount busy that the command wants gone. */
static struct op_error *prepare_command(const struct op_workload *workload, pid_t daemon)
{
	_cleanup_(op_command_files_unmap) struct op_command_files files = {};

	op_command_files_map(&files, workload);
	return op_client_request(daemon, "prepare");
}

static struct op_error *record(const struct op_request *request, struct op_workload *workload,
			       const struct op_setup *setup, bool *recorded)
{
	struct op_temporary_profile temporary;
	struct op_error *err = begin_profile(&temporary, setup);

	if (err)
		return err;
	if (setup->options.unwinder == OP_UNWINDER_TABLES)
		err = prepare_command(workload, temporary.daemon);
	/* The command's orphans stay our descendants, and so count as part of it. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (u64 run = 0; !err && run < request->repeat; run++) {
		if (run &&
		    (workload->interrupted || workload->status ||
		     (request->options.pid && workload->ended)))
			break;
		err = run ? op_client_request(temporary.daemon, "next-run") : NULL;
		err = err ?: record_once(request, workload, &temporary, recorded);
	}
	return op_error_first(err, end_profile(&temporary, *recorded));
}

static char *describe(const struct op_request *request)
{
	if (request->command || request->options.pid || request->options.cgroup)
		return op_workload_describe(request->command, (pid_t)request->options.pid,
					    request->options.cgroup);
	return op_format("--duration=%g", request->duration);
}

static struct op_error *check_name_is_free(const char *dir, const char *name)
{
	_cleanup_free_ char *path = op_format("%s/samples/%s", dir, name);
	struct op_error *err = op_session_name_check(name);

	if (!err && !strcmp(name, OP_PREVIOUS))
		return op_error_hint(op_error_new("'" OP_PREVIOUS "' is replaced by every run"),
				     "choose another name");
	if (!err && path && op_dir_has(AT_FDCWD, path))
		return op_error_hint(op_error_verbatim("session %s already exists", path),
				     "choose another name, or remove that folder");
	return err;
}

static struct op_error *keep_copy(const char *dir, const char *name)
{
	struct op_session_dir session_dir;
	struct op_error *err = op_session_dir_init(&session_dir, dir, true);

	err = err ?: op_session_dir_copy(&session_dir, name);
	op_session_dir_deinit(&session_dir);
	return err;
}

static struct op_error *prepare(const struct op_request *request, struct op_settings *settings)
{
	struct op_setup *setup = &settings->setup;
	_cleanup_close_ int cgroup = -1;
	struct op_error *err;

	setup->options = request->options;
	setup->session_dir = OP_LOCAL_SESSION_DIR;
	setup->callgraph = OP_MAX_DEPTH;
	setup->target = request->options.pid ? (pid_t)request->options.pid : getpid();
	/* Other tasks do the deferred work. */
	setup->target_only =
		(request->options.pid || request->options.cgroup) && !request->options.deferred;
	err = op_request_apply(request, settings) ?: op_flight_set_up(request, settings);
	err = err ?: op_setup_check(setup, stderr);
	if (!err && request->options.cgroup)
		err = op_cgroup_open(request->options.cgroup, &cgroup, &setup->target_cgroup);
	if (!err && request->save_name)
		err = check_name_is_free(setup->session_dir, request->save_name);
	return err;
}

struct op_error *op_run(const struct op_request *request, int *status)
{
	_cleanup_(op_workload_deinit) struct op_workload workload;
	_cleanup_(op_settings_deinit) struct op_settings settings;
	_cleanup_free_ char *description = describe(request);
	struct op_error *err = op_workload_init(&workload, request->command, request->user,
						(pid_t)request->options.pid);
	bool recorded = false;

	op_settings_init(&settings);
	settings.setup.run_command = description;
	err = err ?: description ? prepare(request, &settings) : op_error_no_memory();
	err = err ?: record(request, &workload, &settings.setup, &recorded);
	if (!err && recorded && request->save_name)
		err = keep_copy(settings.setup.session_dir, request->save_name);
	if (!err && recorded)
		err = op_summary_print(settings.setup.session_dir, request->save_name ?: OP_CURRENT,
				       stdout);
	if (!err && recorded && request->flight.nr_triggers)
		op_flight_list_incidents(settings.setup.session_dir, stdout);
	*status = workload.status ?: err != NULL;
	return err;
}
