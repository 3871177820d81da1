// SPDX-License-Identifier: GPL-2.0-or-later
/* opcontrol --run: one profile from start to report, which ignores the saved settings. */
#include <sys/prctl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/workload.h"
#include "lib/driver/client.h"
#include "lib/driver/loan.h"
#include "lib/render/summary.h"
#include "libdb/layout.h"
#include "tools/opcontrol/actions.h"

static s64 after(double seconds)
{
	return op_now() + (s64)(seconds * NSEC_PER_SEC);
}

static struct op_error *record_once(const struct op_request *request, struct op_workload *workload,
				    const struct op_loan *loan)
{
	struct op_error *err = op_workload_fork(workload);

	if (!err && request->delay) {
		err = op_workload_release(workload);
		if (!err && !op_workload_wait(workload, after(request->delay), -1)) {
			fputs("opcontrol: it was over before the delay was, so no samples were taken\n",
			      stderr);
			return NULL;
		}
	}
	err = err ?: op_driver_enable(true);
	err = err ?: op_workload_release(workload);
	if (err)
		return err;
	op_workload_wait(workload, request->duration ? after(request->duration) : OP_FOR_EVER,
			 loan->lifeline);
	/* If the daemon has gone, so has the sampling, and the next profile may be someone else's.
	 */
	if (op_wait_readable(loan->lifeline, 0) == 0)
		err = op_driver_enable(false);
	if (request->command)
		op_workload_wait(workload, OP_FOR_EVER, -1);
	return err;
}

static struct op_error *record(const struct op_request *request, struct op_workload *workload,
			       const struct op_setup *setup)
{
	struct op_loan loan;
	struct op_error *err = op_loan_begin(&loan, setup);

	if (err)
		return err;
	/* The command's orphans stay our descendants, and so count as part of it. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (u64 run = 0; !err && run < request->repeat; run++) {
		if (run &&
		    (workload->interrupted || workload->status ||
		     (request->pid && workload->ended)))
			break;
		err = run ? op_client_request(loan.daemon, "next-run") : NULL;
		err = err ?: record_once(request, workload, &loan);
	}
	return op_error_first(err, op_loan_end(&loan));
}

static char *describe(const struct op_request *request)
{
	if (request->command)
		return op_shell_quote(request->command);
	if (request->pid)
		return op_format("--pid=%" PRIu64, request->pid);
	return op_format("--duration=%g", request->duration);
}

static struct op_error *check_name_is_free(const char *dir, const char *name)
{
	_cleanup_free_ char *path = op_format("%s/samples/%s", dir, name);
	struct op_error *err = op_session_name_check(name);

	if (!err && !strcmp(name, OP_PREVIOUS))
		return op_error_hint(op_error_new("'" OP_PREVIOUS "' is replaced by every run"),
				     "choose another name");
	if (!err && path && access(path, F_OK) == 0)
		return op_error_hint(op_error_verbatim("session %s already exists", path),
				     "choose another name, or remove that folder");
	return err;
}

static struct op_error *keep_copy(const char *dir, const char *name)
{
	struct op_layout layout;
	struct op_error *err = op_layout_init(&layout, dir, true);

	err = err ?: op_layout_copy(&layout, name);
	op_layout_deinit(&layout);
	return err;
}

static struct op_error *prepare(const struct op_request *request, struct op_settings *settings)
{
	struct op_setup *setup = &settings->setup;
	struct op_error *err;

	setup->session_dir = OP_LOCAL_SESSION_DIR;
	setup->callgraph = OP_MAX_DEPTH;
	setup->target = request->pid ? (pid_t)request->pid : getpid();
	setup->target_only = request->pid;
	err = op_request_apply(request, settings) ?: op_setup_check(setup, stderr);
	if (!err && request->save_name)
		err = check_name_is_free(setup->session_dir, request->save_name);
	return err;
}

struct op_error *op_run(const struct op_request *request, int *status)
{
	_cleanup_(op_workload_deinit) struct op_workload workload;
	_cleanup_(op_settings_deinit) struct op_settings settings;
	_cleanup_free_ char *description = describe(request);
	struct op_error *err =
		op_workload_init(&workload, request->command, request->user, (pid_t)request->pid);

	op_settings_init(&settings);
	settings.setup.run_command = description;
	err = err ?: description ? prepare(request, &settings) : op_error_no_memory();
	err = err ?: record(request, &workload, &settings.setup);
	if (!err && request->save_name)
		err = keep_copy(settings.setup.session_dir, request->save_name);
	if (!err)
		err = op_summary_print(settings.setup.session_dir, request->save_name ?: OP_CURRENT,
				       stdout);
	*status = workload.status ?: err != NULL;
	return err;
}
