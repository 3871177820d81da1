// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/loan.h"

static struct op_error *restore(const struct op_loan *loan)
{
	/* Someone else may have begun a profile since ours ended. */
	if (op_control_daemon_pid() || op_driver_in_use())
		return NULL;
	if (loan->module.mounted && op_driver_mounted())
		return op_driver_snapshot_restore(&loan->settings);
	return op_module_restore(loan->module);
}

/* Cleans up if the borrower is killed: its end of @borrower then closes without a word. */
static void guard(const struct op_loan *loan, int borrower)
{
	int null = open("/dev/null", O_RDWR), lock;
	char byte;

	setsid();
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	op_close_others(borrower, loan->lifeline);
	if (chdir("/") < 0 || TEMP_FAILURE_RETRY(read(borrower, &byte, 1)) == 1)
		return;
	shutdown(loan->lifeline, SHUT_WR);
	op_wait_readable(loan->lifeline, -1);
	if (!op_control_lock_commands(&lock))
		op_error_destroy(restore(loan));
}

/* It is nobody's child, so that it does not count as part of the profiled command. */
static struct op_error *start_guardian(struct op_loan *loan)
{
	int pair[2], status = 0;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot make a socket");
	loan->guardian = pair[0];
	child = fork();
	if (child == 0) {
		child = fork();
		if (child == 0)
			guard(loan, pair[1]);
		_exit(child < 0);
	}
	op_close_at(&pair[1]);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status)
		return op_error_os(EAGAIN, "cannot start a process");
	return NULL;
}

static struct op_error *give_back(struct op_loan *loan)
{
	struct op_error *err = restore(loan);

	send(loan->guardian, "", 1, MSG_NOSIGNAL);
	op_close_at(&loan->guardian);
	op_close_at(&loan->lifeline);
	free(loan->settings.text);
	loan->settings.text = NULL;
	return err;
}

struct op_error *op_loan_begin(struct op_loan *loan, const struct op_setup *setup)
{
	_cleanup_close_ int lock = -1, daemon_end = -1;
	struct op_error *err = op_control_lock_commands(&lock);
	int pair[2];

	*loan = (struct op_loan){ .module = op_module_state(), .lifeline = -1, .guardian = -1 };
	if (err)
		return err;
	if (op_control_daemon_pid() || op_driver_in_use())
		return op_driver_busy();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot make a socket");
	loan->lifeline = pair[0];
	daemon_end = pair[1];
	err = loan->module.mounted ? op_driver_snapshot_take(&loan->settings) : NULL;
	err = err ?: start_guardian(loan);
	err = err ?: op_module_set_up();
	err = err ?: op_setup_start_daemon(setup, lock, daemon_end);
	if (err)
		return op_error_first(err, give_back(loan));
	loan->daemon = op_control_daemon_pid();
	return NULL;
}

struct op_error *op_loan_end(struct op_loan *loan)
{
	_cleanup_close_ int lock = -1;
	struct op_error *err = op_control_lock_commands(&lock);

	err = err ?: op_client_request(loan->daemon, "shutdown");
	return op_error_first(err, give_back(loan));
}
