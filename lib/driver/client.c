// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "lib/base/file.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/driver.h"

/* How long to wait for the daemon's first answer, and then for the work itself. */
#define ANSWER_PATIENCE_MS 15000
#define WORK_PATIENCE_MS 120000
#define CONNECT_STEP_MS 10
/* On an overloaded machine, a flush takes long. To kill the daemon then would lose its samples. */
#define BUSY_PATIENCE (600 * NSEC_PER_SEC)

struct op_error *op_client_take_failure(void)
{
	char packet[OP_MAX_PACKET];

	if (op_read_file(OP_FAILURE_FILE, packet, sizeof(packet)) <= 0)
		return NULL;
	unlink(OP_FAILURE_FILE);
	return op_error_hint(op_control_unpack(packet) ?: op_error_new("the daemon failed"),
			     "the daemon ended then; the session holds all up to its last flush");
}

/* A daemon that is just starting or ending has its lock, and no socket. */
static int connect_to(int pidfd)
{
	for (int waited = 0; waited < ANSWER_PATIENCE_MS; waited += CONNECT_STEP_MS) {
		_cleanup_close_ int fd =
			socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

		if (connect(fd, (const struct sockaddr *)&op_control_address,
			    sizeof(op_control_address)) == 0)
			return op_take_fd(&fd);
		if (op_wait_readable(pidfd, CONNECT_STEP_MS))
			break;
	}
	return -1;
}

static u64 cpu_ticks(pid_t daemon)
{
	u64 user = 0, system = 0;

	op_process_stat_field(daemon, 14, &user);
	op_process_stat_field(daemon, 15, &system);
	return user + system;
}

static bool receive(pid_t daemon, int fd, char *packet, int patience_ms)
{
	s64 deadline = op_now() + BUSY_PATIENCE;
	ssize_t size;
	u64 before;
	int ready;

	do {
		before = cpu_ticks(daemon);
		ready = op_wait_readable(fd, patience_ms);
	} while (!ready && cpu_ticks(daemon) > before && op_now() < deadline);
	size = ready > 0 ? recv(fd, packet, OP_MAX_PACKET - 1, 0) : 0;

	packet[MAX(size, 0)] = '\0';
	return size > 0;
}

static bool converse(pid_t daemon, int pidfd, const char *request, char *packet)
{
	_cleanup_close_ int fd = connect_to(pidfd);

	return fd >= 0 && send(fd, request, strlen(request), MSG_NOSIGNAL) > 0 &&
		receive(daemon, fd, packet, ANSWER_PATIENCE_MS) &&
		receive(daemon, fd, packet, WORK_PATIENCE_MS);
}

static struct op_error *see_off(int pidfd, pid_t daemon, bool answered)
{
	if (op_wait_readable(pidfd, answered ? ANSWER_PATIENCE_MS : 1000) > 0)
		return answered ? NULL : op_client_take_failure();
	pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
	if (op_wait_readable(pidfd, ANSWER_PATIENCE_MS) <= 0)
		return op_error_hint(op_error_new("the daemon, pid %d, does not die", daemon),
				     "the disk that holds the session may hang");
	return answered ? NULL :
			  op_error_hint(op_error_new("the daemon did not answer, and was killed"),
					"the session holds all up to its last flush");
}

struct op_error *op_client_request(pid_t daemon, const char *request)
{
	_cleanup_close_ int pidfd = pidfd_open(daemon, 0);
	char packet[OP_MAX_PACKET];
	struct op_error *err;
	bool answered;

	/* The lock proves that the descriptor is the daemon's, and not that of a reused number. */
	if (pidfd < 0 || op_control_daemon_pid() != daemon)
		return op_client_take_failure();
	pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
	answered = converse(daemon, pidfd, request, packet);
	err = answered ? op_control_unpack(packet) : NULL;
	if (!strcmp(request, "shutdown"))
		return op_error_first(err, see_off(pidfd, daemon, answered));
	if (answered)
		return err;
	return op_client_take_failure() ?:
		op_error_hint(op_error_new("the daemon, pid %d, does not answer", daemon),
			      "end it with: opcontrol --shutdown");
}

struct op_error *op_client_start_sampling(pid_t daemon)
{
	struct op_error *err = op_client_request(daemon, "prepare");

	if (err && op_control_daemon_pid() != daemon)
		return err;
	op_error_destroy(err);
	return op_driver_enable(true);
}
