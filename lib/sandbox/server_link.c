// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/sandbox/server.h"
#include "lib/sandbox/server_link.h"

/* Sandboxes give way to the workload, unless their jobs are urgent or someone waits for them. */
#define LOW_NICENESS 10
#define EXIT_PATIENCE_MS 1000

/* In a PID namespace without a /proc of its own, our numbers mean other processes there. */
static bool proc_has_our_pids(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
		strtol(self, NULL, 10) == getpid();
}

static void apply_priority(const struct op_server_link *server)
{
	int own = getpriority(PRIO_PROCESS, 0);
	int niceness = MAX(own, server->is_awaited || server->is_urgent ? 0 : LOW_NICENESS);
	_cleanup_close_ int autogroup = -1;
	char path[32];

	/* The number of a server that has ended may be someone else's by now. */
	if (server->requests < 0 || op_wait_readable(server->pidfd, 0) != 0)
		return;
	setpriority(PRIO_PGRP, server->pid, niceness);
	/*
	 * Where the scheduler groups tasks by session, only the group's niceness counts outside it.
	 */
	snprintf(path, sizeof(path), "/proc/%d/autogroup", server->pid);
	autogroup = proc_has_our_pids() ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	if (autogroup >= 0)
		dprintf(autogroup, "%d", niceness);
}

void op_server_link_set_awaited(struct op_server_link *server, bool is_awaited)
{
	server->is_awaited = is_awaited;
	apply_priority(server);
}

struct op_error *op_server_link_start(struct op_server_link *server)
{
	_cleanup_close_ int requests = -1;
	int pair[2];
	char ready;

	server->requests = server->pidfd = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot set up the reading of profiled files");
	requests = pair[0];
	server->pid = fork();
	if (server->pid == 0)
		op_sandbox_serve(pair[1]);
	op_close_at(&pair[1]);
	server->pidfd = server->pid > 0 ? pidfd_open(server->pid, 0) : -1;
	if (server->pidfd < 0 || TEMP_FAILURE_RETRY(recv(requests, &ready, 1, 0)) < 0)
		return op_error_os(errno, "cannot start the process that reads profiled files");
	server->requests = op_take_fd(&requests);
	apply_priority(server);
	return NULL;
}

void op_server_link_stop(struct op_server_link *server)
{
	siginfo_t end;

	op_close_at(&server->requests);
	if (server->pidfd >= 0 && op_wait_readable(server->pidfd, EXIT_PATIENCE_MS) > 0)
		waitid(P_PIDFD, server->pidfd, &end, WEXITED | WNOHANG);
	op_close_at(&server->pidfd);
}

static bool send_with_files(int socket, const void *request, size_t size, int answer, int file)
{
	const int fds[] = { answer, file };
	size_t fds_size = file < 0 ? sizeof(fds[0]) : sizeof(fds);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = {};
	struct iovec data = { (void *)request, size };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(fds_size) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fds_size),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), fds, fds_size);
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool op_server_link_send(struct op_server_link *server, const void *request, size_t size,
			 int answer, int file)
{
	/* The server sends nothing after its start, so a readable socket is a closed one. */
	if (server->requests < 0 || op_wait_readable(server->requests, 0) > 0) {
		op_server_link_stop(server);
		op_error_destroy(op_server_link_start(server));
	}
	return send_with_files(server->requests, request, size, answer, file);
}
