// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/temporary_profile.h"

/*
 * The guardian's work: it cleans up if the program that began the profile is killed. @owner is a
 * socket to that program, and then closes without a byte having been sent.
 */
static void guard(const struct op_temporary_profile *temporary, int owner)
{
	int null = open("/dev/null", O_RDWR), lock;
	char byte;

	setsid();
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	op_close_others(owner, temporary->lifeline);
	if (chdir("/") < 0 || TEMP_FAILURE_RETRY(read(owner, &byte, 1)) == 1)
		return;
	shutdown(temporary->lifeline, SHUT_WR);
	op_wait_readable(temporary->lifeline, -1);
	if (!op_control_lock_commands(&lock))
		op_error_destroy(op_prior_state_restore(&temporary->before));
}

/*
 * The guardian is forked twice and so is not our child. It must not count as part of the profiled
 * command.
 */
static struct op_error *start_guardian(struct op_temporary_profile *temporary)
{
	int pair[2], status = 0;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot make a socket");
	temporary->guardian = pair[0];
	child = fork();
	if (child == 0) {
		child = fork();
		if (child == 0)
			guard(temporary, pair[1]);
		_exit(child < 0);
	}
	op_close_at(&pair[1]);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status)
		return op_error_os(EAGAIN, "cannot start a process");
	return NULL;
}

static struct op_error *give_back(struct op_temporary_profile *temporary)
{
	struct op_error *err = op_prior_state_restore(&temporary->before);

	send(temporary->guardian, "", 1, MSG_NOSIGNAL);
	op_close_at(&temporary->guardian);
	op_close_at(&temporary->lifeline);
	op_prior_state_deinit(&temporary->before);
	return err;
}

/* The lifeline must be there already. */
static struct op_error *set_up_module(struct op_temporary_profile *temporary)
{
	struct op_error *err = op_prior_state_init(&temporary->before);

	err = err ?: start_guardian(temporary);
	return err ?: op_module_set_up();
}

struct op_error *op_temporary_module_begin(struct op_temporary_profile *temporary)
{
	struct op_error *err;

	*temporary = (struct op_temporary_profile){ .guardian = -1 };
	if (op_control_daemon_pid() || op_driver_in_use())
		return op_driver_busy();
	temporary->lifeline = pidfd_open(getpid(), 0);
	if (temporary->lifeline < 0)
		return op_error_os(errno, "cannot watch this process");
	err = set_up_module(temporary);
	return err ? op_error_first(err, give_back(temporary)) : NULL;
}

struct op_error *op_temporary_module_end(struct op_temporary_profile *temporary)
{
	return give_back(temporary);
}

struct op_error *op_temporary_profile_begin(struct op_temporary_profile *temporary,
					    const struct op_setup *setup)
{
	_cleanup_close_ int lock = -1, daemon_end = -1;
	struct op_error *err = op_control_lock_commands(&lock);
	int pair[2];

	*temporary = (struct op_temporary_profile){ .lifeline = -1, .guardian = -1 };
	if (err)
		return err;
	if (op_control_daemon_pid() || op_driver_in_use())
		return op_driver_busy();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot make a socket");
	temporary->lifeline = pair[0];
	daemon_end = pair[1];
	err = set_up_module(temporary);
	err = err ?: op_setup_start_daemon(setup, lock, daemon_end);
	if (err)
		return op_error_first(err, give_back(temporary));
	temporary->daemon = op_control_daemon_pid();
	return NULL;
}

struct op_error *op_temporary_profile_end(struct op_temporary_profile *temporary)
{
	_cleanup_close_ int lock = -1;
	struct op_error *err = op_control_lock_commands(&lock);

	err = err ?: op_client_request_store(temporary->daemon, "shutdown", NULL);
	return op_error_first(err, give_back(temporary));
}
