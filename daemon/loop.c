// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "daemon/log.h"
#include "daemon/loop.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"

#define REQUEST_TIMEOUT_MS 1000

static int listen_for_requests(void)
{
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlink(OP_CONTROL_SOCKET);
	/* bind() gives the name the mode of the socket. */
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (const struct sockaddr *)&op_control_address, sizeof(op_control_address)) <
		    0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -1;
	return op_take_fd(&fd);
}

struct op_error *op_loop_init(struct op_loop *loop, struct op_daemon *daemon)
{
	static const int handled[] = { SIGTERM, SIGINT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2 };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaddset(&set, handled[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*loop = (struct op_loop){
		.daemon = daemon,
		.signals = signalfd(-1, &set, SFD_CLOEXEC),
		.listener = listen_for_requests(),
		.requester = -1,
	};
	if (loop->signals < 0 || loop->listener < 0)
		return op_error_os(errno, "cannot listen on " OP_CONTROL_SOCKET);
	return NULL;
}

bool op_loop_report_end(struct op_loop *loop, const struct op_error *error)
{
	char packet[OP_MAX_PACKET];

	return send(loop->requester, packet, op_control_pack(error, packet),
		    MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static struct op_error *serve(struct op_loop *loop, const char *request, struct op_error **refusal)
{
	if (!strcmp(request, "dump"))
		return op_daemon_dump_now(loop->daemon, refusal);
	if (!strcmp(request, "prepare"))
		return op_buffer_source_prepare(&loop->daemon->source);
	if (!strcmp(request, "begin"))
		return op_recording_begin(&loop->daemon->recording);
	if (!strcmp(request, "reset"))
		return op_daemon_new_session(loop->daemon, NULL, refusal);
	if (op_starts_with(request, "save "))
		return op_daemon_new_session(loop->daemon, request + strlen("save "), refusal);
	if (!strcmp(request, "next-run"))
		return op_daemon_next_run(loop->daemon, refusal);
	if (!strcmp(request, "shutdown"))
		loop->stopping = true;
	else if (!strcmp(request, "cancel"))
		loop->daemon->cancelled = true;
	else if (strcmp(request, "ping") != 0)
		*refusal = op_error_new("the daemon does not know the request '%s'", request);
	return NULL;
}

static struct op_error *on_request(struct op_loop *loop)
{
	_cleanup_close_ int client = accept4(loop->listener, NULL, NULL, SOCK_CLOEXEC);
	struct op_error *err, *refusal = NULL;
	char packet[OP_MAX_PACKET] = "";
	const char working = OP_REPLY_WORKING;

	if (client < 0 || op_wait_readable(client, REQUEST_TIMEOUT_MS) <= 0 ||
	    recv(client, packet, sizeof(packet) - 1, MSG_DONTWAIT) <= 0)
		return NULL;
	send(client, &working, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	err = serve(loop, packet, &refusal);
	if (err || loop->stopping)
		loop->requester = op_take_fd(&client);
	else
		send(client, packet, op_control_pack(refusal, packet), MSG_NOSIGNAL | MSG_DONTWAIT);
	op_error_destroy(refusal);
	return err;
}

static struct op_error *on_signal(struct op_loop *loop)
{
	struct signalfd_siginfo signal;

	if (read(loop->signals, &signal, sizeof(signal)) != sizeof(signal))
		return NULL;
	switch (signal.ssi_signo) {
	case SIGTERM:
	case SIGINT:
		loop->stopping = true;
		return NULL;
	case SIGHUP:
		op_error_destroy(op_log_open(&loop->daemon->session_dir));
		op_log("Received SIGHUP.");
		return op_daemon_flush(loop->daemon);
	case SIGALRM:
		return op_daemon_flush(loop->daemon);
	default:
		return NULL;
	}
}

static struct op_error *on_dynamic_code(struct op_loop *loop)
{
	op_dynamic_watch_update(&loop->daemon->source.kernel.dynamic);
	return NULL;
}

static struct op_error *on_samples(struct op_loop *loop)
{
	struct op_recording *recording = &loop->daemon->recording;

	return op_buffer_source_read(&loop->daemon->source) ?:
		op_inspector_ask_for_new_code(recording->inspector, recording->run.started);
}

static struct op_error *on_read_timer(struct op_loop *loop)
{
	u64 expirations;

	return read(loop->daemon->source.read_timer, &expirations, sizeof(expirations)) > 0 ?
		on_samples(loop) :
		NULL;
}

static struct op_error *on_inspection(struct op_loop *loop)
{
	return op_inspector_collect(loop->daemon->recording.inspector);
}

static struct op_error *on_unwind_table(struct op_loop *loop)
{
	return op_job_queue_collect(loop->daemon->source.user.tables.queue);
}

static struct op_error *on_lifeline(struct op_loop *loop)
{
	loop->stopping = true;
	return NULL;
}

/* Any read may bring news of a start, a stop, or a write to the file "dump". */
static struct op_error *follow_driver(struct op_loop *loop)
{
	struct op_daemon *daemon = loop->daemon;
	const struct op_status *status = &daemon->source.status;
	struct op_error *err = NULL;

	while (!err &&
	       (status->enabled != loop->is_sampling ||
		status->dump_requests != daemon->dumps_done)) {
		bool dump = !status->enabled || status->dump_requests != daemon->dumps_done;

		if (status->enabled != loop->is_sampling)
			op_recording_set_sampling(&daemon->recording, status->enabled);
		loop->is_sampling = status->enabled;
		daemon->dumps_done = status->dump_requests;
		if (dump)
			err = op_daemon_dump(daemon);
		/* Anyone may write to "dump", and must not keep us from other work with it. */
		if (status->dump_requests != daemon->dumps_done)
			break;
	}
	return err;
}

static int poll_timeout(const struct op_loop *loop)
{
	const struct op_daemon *daemon = loop->daemon;
	s64 flush_time = op_recording_flush_time(&daemon->recording);

	if (daemon->source.status.dump_requests != daemon->dumps_done)
		return 0;
	if (flush_time == OP_FOR_EVER)
		return -1;
	return (int)(MAX(flush_time - op_now() + NSEC_PER_MSEC - 1, 0) / NSEC_PER_MSEC);
}

static bool is_flush_due(const struct op_daemon *daemon)
{
	return op_recording_flush_time(&daemon->recording) <= op_now() ||
		(daemon->dump_unwritten && !daemon->recording.locked_out);
}

struct op_error *op_loop_run(struct op_loop *loop)
{
	static struct op_error *(*const handlers[])(struct op_loop *) = {
		on_dynamic_code, on_samples, on_read_timer, on_inspection,
		on_unwind_table, on_signal,  on_request,    on_lifeline,
	};
	struct op_daemon *daemon = loop->daemon;
	struct pollfd fds[ARRAY_SIZE(handlers)] = {
		{ .fd = daemon->source.kernel.dynamic.epoll, .events = POLLIN },
		{ .fd = daemon->source.buffer, .events = POLLIN },
		{ .fd = daemon->source.read_timer, .events = POLLIN },
		{ .fd = op_inspector_fd(daemon->recording.inspector), .events = POLLIN },
		{ .fd = op_job_queue_fd(daemon->source.user.tables.queue), .events = POLLIN },
		{ .fd = loop->signals, .events = POLLIN },
		{ .fd = loop->listener, .events = POLLIN },
		{ .fd = daemon->options->lifeline, .events = POLLIN },
	};
	struct op_error *err = NULL;

	while (!err && !loop->stopping) {
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), poll_timeout(loop))) < 0)
			return op_error_os(errno, "cannot wait for samples");
		for (size_t i = 0; !err && !loop->stopping && i < ARRAY_SIZE(fds); i++)
			err = fds[i].revents ? handlers[i](loop) : NULL;
		if (!err && is_flush_due(daemon))
			err = op_daemon_flush(daemon);
		if (!err && !loop->stopping)
			err = follow_driver(loop);
	}
	return err;
}
