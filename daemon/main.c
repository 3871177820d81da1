// SPDX-License-Identifier: GPL-2.0-or-later
/* oprofiled. The process that was started exits once the daemon is ready, or has failed. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "daemon/messages.h"
#include "daemon/loop.h"
#include "lib/base/file.h"
#include "lib/driver/control.h"

#define PROGRAM "oprofiled"
/* The daemon must run ahead of the profiled load, or that load's samples overflow the buffers. */
#define NICENESS (-10)

static void prepare_process(void)
{
	setsid();
	umask(022);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	setpriority(PRIO_PROCESS, 0, NICENESS);
	/* khugepaged would fill the holes in our heap again, after we have given them back. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

static struct op_error *detach(int ready)
{
	_cleanup_close_ int null = open("/dev/null", O_RDWR);

	if (null < 0 || chdir("/") < 0)
		return op_error_os(errno, "cannot leave the terminal");
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	op_write_all(ready, "", 1);
	close(ready);
	return NULL;
}

/*
 * Leaves the error in a file for the next opcontrol, as the log's disk may be the one that is full.
 */
static void leave_failure(const struct op_error *error)
{
	_cleanup_close_ int fd =
		open(OP_FAILURE_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	char packet[OP_MAX_PACKET];

	if (fd >= 0)
		op_write_all(fd, packet, op_control_pack(error, packet));
}

static int run_daemon(const struct op_daemon_options *options, int ready)
{
	static struct op_daemon daemon;
	struct op_error *err;
	struct op_loop loop;
	bool started;

	op_close_others(options->lifeline, ready);
	prepare_process();
	err = op_daemon_init(&daemon, options);
	err = err ?: op_loop_init(&loop, &daemon);
	err = err ?: detach(ready);
	started = !err;
	err = err ?: op_loop_run(&loop);
	err = err ?: op_daemon_finish(&daemon);
	if (err)
		op_message_error(err);
	if (started) {
		op_message_event("oprofiled stopped");
		if (!op_loop_answer(&loop, err) && err)
			leave_failure(err);
	}
	op_daemon_deinit(&daemon);
	return op_error_exit_status(err, PROGRAM);
}

int main(int argc, char **argv)
{
	struct op_daemon_options options;
	struct op_error *err = op_daemon_options_parse(&options, argc, argv);
	int ready[2];
	pid_t child;
	char byte;

	if (err || options.done)
		return op_error_exit_status(err, PROGRAM);
	if (geteuid() != 0)
		return op_error_exit_status(op_error_hint(op_error_new("only root can profile"),
							  "use: sudo opcontrol --start"),
					    PROGRAM);
	child = pipe2(ready, O_CLOEXEC) < 0 ? -1 : fork();
	if (child < 0)
		return op_error_exit_status(op_error_os(errno, "cannot start"), PROGRAM);
	close(ready[child ? 1 : 0]);
	if (!child)
		return run_daemon(&options, ready[1]);
	if (TEMP_FAILURE_RETRY(read(ready[0], &byte, 1)) == 1)
		return EXIT_SUCCESS;
	waitpid(child, NULL, 0);
	return EXIT_FAILURE;
}
