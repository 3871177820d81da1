// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "lib/base/file.h"
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/driver/client.h"
#include "lib/driver/control.h"
#include "lib/driver/driver.h"

/* How long to wait for the daemon's first answer, and then for the work itself. */
#define ANSWER_PATIENCE_MS 15000
#define WORK_PATIENCE_MS 120000
#define CONNECT_STEP_MS 10
#define PROGRESS_STEP_MS 250
/* On an overloaded machine, storing takes long, and is no sign of a daemon that hangs. */
#define BUSY_PATIENCE (600 * NSEC_PER_SEC)

struct op_error *op_client_take_failure(void)
{
	char packet[OP_MAX_PACKET];

	if (op_read_file(OP_FAILURE_FILE, packet, sizeof(packet)) <= 0)
		return NULL;
	unlink(OP_FAILURE_FILE);
	return op_error_hint(op_control_unpack(packet) ?: op_error_new("the daemon failed"),
			     "the daemon ended then; the session holds all but its last second");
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

struct conversation {
	pid_t daemon;
	int fd;
	s64 started;
	bool shows_progress;
	char packet[OP_MAX_PACKET];
};

static bool await_packet(const struct conversation *talk, int patience_ms)
{
	for (int waited = 0; waited < patience_ms; waited += PROGRESS_STEP_MS) {
		if (talk->shows_progress)
			op_progress_show("storing the samples: %d s",
					 (int)((op_now() - talk->started) / NSEC_PER_SEC));
		if (op_wait_readable(talk->fd, PROGRESS_STEP_MS))
			return true;
	}
	return false;
}

static bool receive(struct conversation *talk, int patience_ms)
{
	ssize_t size;
	u64 before;
	bool ready;

	do {
		if (op_now() - talk->started > BUSY_PATIENCE)
			return false;
		before = cpu_ticks(talk->daemon);
		ready = await_packet(talk, patience_ms);
	} while (!ready && cpu_ticks(talk->daemon) > before);
	size = ready ? recv(talk->fd, talk->packet, OP_MAX_PACKET - 1, 0) : 0;
	talk->packet[MAX(size, 0)] = '\0';
	return size > 0;
}

static bool converse(struct conversation *talk, int pidfd, const char *request)
{
	_cleanup_close_ int fd = connect_to(pidfd);
	bool answered;

	talk->fd = fd;
	answered = fd >= 0 && send(fd, request, strlen(request), MSG_NOSIGNAL) > 0 &&
		receive(talk, ANSWER_PATIENCE_MS);
	while (answered && talk->packet[0] == OP_REPLY_WORKING)
		answered = receive(talk, WORK_PATIENCE_MS);
	op_progress_clear();
	return answered;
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
					"the session holds all but its last second");
}

static struct op_error *ask(struct conversation *talk, const char *request)
{
	pid_t daemon = talk->daemon;
	_cleanup_close_ int pidfd = pidfd_open(daemon, 0);
	struct op_error *err;
	bool answered;

	/* The lock proves that the descriptor is the daemon's, and not that of a reused number. */
	if (pidfd < 0 || op_control_daemon_pid() != daemon)
		return op_client_take_failure();
	pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
	answered = converse(talk, pidfd, request);
	err = answered ? op_control_unpack(talk->packet) : NULL;
	if (!strcmp(request, "shutdown"))
		return op_error_first(err, see_off(pidfd, daemon, answered));
	if (answered)
		return err;
	return op_client_take_failure() ?:
		op_error_hint(op_error_new("the daemon, pid %d, does not answer", daemon),
			      "end it with: opcontrol --shutdown");
}

struct op_error *op_client_request(pid_t daemon, const char *request)
{
	return ask(&(struct conversation){ .daemon = daemon, .started = op_now() }, request);
}

struct op_error *op_client_request_store(pid_t daemon, const char *request, bool *goes_on)
{
	struct conversation talk = { .daemon = daemon,
				     .started = op_now(),
				     .shows_progress = true };
	struct op_error *err = ask(&talk, request);

	if (goes_on)
		*goes_on = talk.packet[0] == OP_REPLY_BEGUN;
	return err;
}

struct op_error *op_client_snapshot(pid_t daemon, const char *name, char **ret)
{
	struct conversation talk = { .daemon = daemon, .started = op_now() };
	_cleanup_free_ char *request = op_format("snapshot %s", name ?: "");
	struct op_error *err = request ? ask(&talk, request) : op_error_no_memory();

	if (!err && (talk.packet[0] != OP_REPLY_DONE || !talk.packet[1]))
		return op_error_hint(op_error_new("the daemon has ended meanwhile"),
				     "its last seconds are in the session current");
	*ret = err ? NULL : strdup(talk.packet + 1);
	return err || *ret ? err : op_error_no_memory();
}

struct op_error *op_client_start_sampling(pid_t daemon)
{
	struct op_error *err = op_client_request(daemon, "prepare");

	if (err && op_control_daemon_pid() != daemon)
		return err;
	op_error_destroy(err);
	return op_driver_enable(true);
}
