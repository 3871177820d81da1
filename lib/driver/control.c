// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"

#define DAEMON_LOCK OP_RUN_DIR "/daemon.lock"
#define COMMAND_LOCK OP_RUN_DIR "/opcontrol.lock"
#define EXIT_TIMEOUT_MS 10000

const struct sockaddr_un op_control_address = { AF_UNIX, OP_CONTROL_SOCKET };

/* Mode 0600: anyone who can open a file can lock it. */
static struct op_error *open_lock(const char *path, int *ret)
{
	if (mkdir(OP_RUN_DIR, 0755) == 0)
		chmod(OP_RUN_DIR, 0755);
	*ret = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return *ret < 0 ? op_error_os(errno, "cannot open %s", path) : NULL;
}

struct op_error *op_control_lock_daemon(int *ret)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct op_error *err = open_lock(DAEMON_LOCK, ret);

	if (err)
		return err;
	if (fcntl(*ret, F_SETLK, &lock) < 0) {
		op_close_at(ret);
		return op_error_hint(op_error_new("a daemon is already running, as pid %d",
						  op_control_daemon_pid()),
				     "end it with: opcontrol --shutdown");
	}
	if (ftruncate(*ret, 0) < 0 || dprintf(*ret, "%d", getpid()) < 0)
		return op_error_os(errno, "cannot write " DAEMON_LOCK);
	return NULL;
}

/*
 * A killed process loses its locks a moment before its files are released. The number in the
 * file serves only to wait that moment out.
 */
static void wait_for_last_daemon(void)
{
	_cleanup_close_ int pidfd = -1;
	char text[16];
	u64 pid;

	if (op_read_line(DAEMON_LOCK, text, sizeof(text)) <= 0 || !op_parse_number(text, &pid))
		return;
	pidfd = pidfd_open((pid_t)pid, 0);
	if (pidfd >= 0 && !op_process_is_alive((pid_t)pid))
		op_wait_readable(pidfd, EXIT_TIMEOUT_MS);
}

pid_t op_control_daemon_pid(void)
{
	_cleanup_close_ int fd = open(DAEMON_LOCK, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0)
		return 0;
	if (lock.l_type != F_UNLCK)
		return lock.l_pid;
	wait_for_last_daemon();
	return 0;
}

struct op_error *op_control_lock_commands(int *ret)
{
	struct op_error *err = open_lock(COMMAND_LOCK, ret);

	if (!err && TEMP_FAILURE_RETRY(flock(*ret, LOCK_EX)) < 0)
		err = op_error_os(errno, "cannot lock " COMMAND_LOCK);
	return err;
}

size_t op_control_pack(const struct op_error *error, char *text)
{
	if (!error)
		snprintf(text, OP_MAX_PACKET, "%c", OP_REPLY_DONE);
	else
		snprintf(text, OP_MAX_PACKET, "%c%s%s%s",
			 error->verbatim ? OP_REPLY_VERBATIM_ERROR : OP_REPLY_ERROR, error->message,
			 error->hint ? "\n" : "", error->hint ?: "");
	return strlen(text);
}

struct op_error *op_control_unpack(const char *text)
{
	const char *hint = strchrnul(text, '\n');
	struct op_error *err;

	if (text[0] == OP_REPLY_VERBATIM_ERROR)
		err = op_error_verbatim("%.*s", (int)(hint - text - 1), text + 1);
	else if (text[0] == OP_REPLY_ERROR)
		err = op_error_new("%.*s", (int)(hint - text - 1), text + 1);
	else
		return NULL;
	return hint[0] ? op_error_hint(err, "%s", hint + 1) : err;
}
