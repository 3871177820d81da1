// SPDX-License-Identifier: GPL-2.0-or-later
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/workload.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static int why_not_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

static int search_path(const char *name)
{
	const char *dir = getenv("PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];
	int reason = ENOENT;

	if (!name[0] || strchr(name, '/'))
		return why_not_runnable(name);
	for (;; dir++) {
		int length = (int)strcspn(dir, ":"), found;

		snprintf(path, sizeof(path), "%.*s%s%s", length, dir, length ? "/" : "", name);
		found = why_not_runnable(path);
		if (!found || found == EACCES)
			reason = found;
		dir += length;
		if (!reason || !*dir)
			return reason;
	}
}

static struct op_error *cannot_run(struct op_workload *workload, int reason)
{
	workload->status = reason == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return op_error_hint(op_error_os(reason, "cannot run '%s'", workload->command[0]),
			     "give the path of a program; sudo may have changed PATH");
}

struct op_error *op_workload_init(struct op_workload *workload, char **command, const char *user,
				  pid_t pid)
{
	static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD };
	int reason = command ? search_path(command[0]) : 0;
	sigset_t set;

	*workload = (struct op_workload){ .command = command,
					  .user = user,
					  .pid = pid,
					  .status = EXIT_FAILURE,
					  .pidfd = -1,
					  .gate = -1,
					  .signals = -1 };
	if (reason)
		return cannot_run(workload, reason);
	if (user && !getpwnam(user))
		return op_error_hint(op_error_new("there is no user '%s'", user),
				     "give --user a login name");
	workload->pidfd = pid ? pidfd_open(pid, 0) : -1;
	if (pid && workload->pidfd < 0)
		return op_error_hint(op_error_new("there is no process %d", pid),
				     "give the ID of a running process, not that of a thread");
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&set, handled[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &workload->old_mask);
	workload->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (workload->signals < 0)
		return op_error_os(errno, "cannot wait for signals");
	workload->status = EXIT_SUCCESS;
	return NULL;
}

void op_workload_deinit(struct op_workload *workload)
{
	op_close_at(&workload->gate);
	op_close_at(&workload->pidfd);
	op_close_at(&workload->signals);
}

static int become(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user || initgroups(name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0)
		return -1;
	return setenv("HOME", user->pw_dir, true) | setenv("USER", name, true) |
		setenv("LOGNAME", name, true);
}

static __attribute__((noreturn)) void run_when_released(const struct op_workload *workload,
							int gate)
{
	char byte;

	if (recv(gate, &byte, 1, 0) == 1) {
		sigprocmask(SIG_SETMASK, &workload->old_mask, NULL);
		if (!workload->user || become(workload->user) == 0)
			execvp(workload->command[0], workload->command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(STATUS_CANNOT_RUN);
}

struct op_error *op_workload_fork(struct op_workload *workload)
{
	int pair[2];

	if (!workload->command)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot start '%s'", workload->command[0]);
	workload->ended = false;
	workload->pid = fork();
	op_close_at(&pair[workload->pid ? 1 : 0]);
	if (!workload->pid)
		run_when_released(workload, pair[1]);
	workload->gate = pair[0];
	return workload->pid < 0 ? op_error_os(errno, "cannot start '%s'", workload->command[0]) :
				   NULL;
}

struct op_error *op_workload_release(struct op_workload *workload)
{
	_cleanup_close_ int gate = op_take_fd(&workload->gate);
	int reason;

	if (gate < 0)
		return NULL;
	send(gate, "", 1, MSG_NOSIGNAL);
	return recv(gate, &reason, sizeof(reason), 0) == sizeof(reason) ?
		cannot_run(workload, reason) :
		NULL;
}

/* Orphans of the command come to us too, if we are a subreaper. */
static void reap(struct op_workload *workload)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != workload->pid)
			continue;
		workload->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) :
							 WEXITSTATUS(status);
		workload->ended = true;
	}
}

static void take_signals(struct op_workload *workload)
{
	struct signalfd_siginfo signal;

	while (read(workload->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGCHLD) {
			reap(workload);
			continue;
		}
		workload->interrupted = true;
		if (!workload->command)
			workload->ended = true;
		/* What the terminal sends has reached the command already. */
		else if (signal.ssi_code != SI_KERNEL && !workload->ended)
			kill(workload->pid, (int)signal.ssi_signo);
	}
}

bool op_workload_wait(struct op_workload *workload, s64 deadline, int fd)
{
	struct pollfd fds[] = { { workload->signals, POLLIN, 0 },
				{ workload->pidfd, POLLIN, 0 },
				{ fd, POLLIN, 0 } };

	while (!workload->ended) {
		s64 left = MAX(deadline - op_now(), 0);
		struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };
		int ready = ppoll(fds, ARRAY_SIZE(fds), deadline == OP_FOR_EVER ? NULL : &timeout,
				  NULL);

		if (fds[0].revents)
			take_signals(workload);
		workload->ended |= fds[1].revents != 0;
		if (!ready || fds[2].revents)
			break;
	}
	return !workload->ended;
}
