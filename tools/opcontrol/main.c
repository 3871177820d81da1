// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>

#include "lib/base/file.h"
#include "lib/base/output.h"
#include "tools/opcontrol/actions.h"
#include "tools/opcontrol/check.h"

#define PROGRAM "opcontrol"

static struct op_error *list_events(void)
{
	_cleanup_free_ char *ophelp = op_sibling_program("ophelp");

	if (ophelp)
		execl(ophelp, "ophelp", NULL);
	return op_error_os(errno, "cannot run ophelp");
}

/* A user should hear of a bad value before being sent to get root's rights for it. */
static struct op_error *refuse_user(const struct op_request *request)
{
	_cleanup_(op_settings_deinit) struct op_settings settings;
	struct op_error *err;

	op_settings_init(&settings);
	err = op_request_apply(request, &settings);
	if (err)
		return err;
	err = op_error_verbatim("Normal users are limited to either '--dump' or '--list-events'.");
	return op_error_hint(err, "run it as root, with sudo; or use operf");
}

static struct op_error *serve(const struct op_request *request, int *status)
{
	if (request->action == OP_ACTION_LIST_EVENTS)
		return list_events();
	if (geteuid() != 0)
		return request->action == OP_ACTION_DUMP ? op_dump_unprivileged() :
							   refuse_user(request);
	/* A closed pipe must not stop a step halfway. */
	op_output_handle_signals();
	signal(SIGCHLD, SIG_DFL);
	if (request->action == OP_ACTION_CHECK)
		return op_check();
	return request->action == OP_ACTION_RUN ? op_run(request, status) : op_act(request);
}

int main(int argc, char **argv)
{
	struct op_request request;
	struct op_error *err = op_request_parse(&request, argc, argv);
	int status = EXIT_SUCCESS, failure;

	if (!err && !request.done)
		err = serve(&request, &status);
	free(request.changes.items);
	failure = op_error_exit_status(op_output_finish_stdout(err), PROGRAM);
	return status ?: failure;
}
