// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "daemon/messages.h"
#include "daemon/loop.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"

#define SNAPSHOT "snapshot "
#define REQUEST_TIMEOUT_MS 1000
/* Clients that wait for a store hear from us so often, or they would take us for hung. */
#define SIGN_OF_LIFE_INTERVAL (5 * NSEC_PER_SEC)
/* So much of the log is stored in a few tenths of a second at most. --stop waits for no more. */
#define BRIEF_STORE_BYTES (2 << 20)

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
	};
	if (loop->signals < 0 || loop->listener < 0)
		return op_error_os(errno, "cannot listen on " OP_CONTROL_SOCKET);
	return NULL;
}

static bool tell(int client, const char *packet, size_t size)
{
	return send(client, packet, size, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

bool op_loop_answer(struct op_loop *loop, const struct op_error *error)
{
	char packet[OP_MAX_PACKET];
	size_t size = op_control_pack(error, packet);
	bool is_heard = false;

	op_array_for_each(client, &loop->waiting) {
		is_heard |= tell(client->fd, packet, size);
		close(client->fd);
	}
	op_array_clear(&loop->waiting);
	return is_heard;
}

/* A store that has failed has lost nothing, so this only tells those who wait, and oprofiled.log.
 */
static void refuse(struct op_loop *loop, struct op_error *refusal)
{
	if (!refusal)
		return;
	op_message_error(refusal);
	op_loop_answer(loop, refusal);
	op_error_destroy(refusal);
}

/* Others may keep asking for stores, so each client waits only for its own. */
static void attend_to_waiting(struct op_loop *loop)
{
	const struct op_flight *flight = &loop->daemon->flight;
	char done[1 + sizeof(flight->snapshot_name)];
	bool shows_life = op_now() >= loop->next_sign_of_life;
	size_t kept = 0;

	op_array_for_each(client, &loop->waiting) {
		if (!(client->wants_snapshot && flight->snapshot.time) &&
		    op_storing_has_reached(&loop->daemon->recorder.storing, client->position)) {
			tell(client->fd, done,
			     snprintf(done, sizeof(done), "%c%s", OP_REPLY_DONE,
				      client->wants_snapshot ? flight->snapshot_name : ""));
			close(client->fd);
			continue;
		}
		if (shows_life)
			tell(client->fd, &(char){ OP_REPLY_WORKING }, 1);
		loop->waiting.items[kept++] = *client;
	}
	loop->waiting.count = kept;
	if (shows_life)
		loop->next_sign_of_life = op_now() + SIGN_OF_LIFE_INTERVAL;
}

static bool asks_for_store(const char *request)
{
	return !strcmp(request, "dump") || !strcmp(request, "stop");
}

static struct op_error *serve(struct op_loop *loop, const char *request, struct op_error **refusal)
{
	if (asks_for_store(request))
		return op_recorder_begin(&loop->daemon->recorder) ?:
			op_daemon_dump(loop->daemon, true, refusal);
	if (!strcmp(request, "prepare"))
		return op_buffer_source_prepare(&loop->daemon->source);
	if (!strcmp(request, "begin"))
		return op_recorder_begin(&loop->daemon->recorder);
	if (!strcmp(request, "reset"))
		return op_daemon_new_session(loop->daemon, NULL, refusal);
	if (op_starts_with(request, "save "))
		return op_daemon_new_session(loop->daemon, request + strlen("save "), refusal);
	if (!strcmp(request, "next-run"))
		return op_daemon_next_run(loop->daemon);
	if (op_starts_with(request, SNAPSHOT))
		*refusal = op_flight_ask(&loop->daemon->flight,
					 request[strlen(SNAPSHOT)] ? request + strlen(SNAPSHOT) :
								     NULL);
	else if (!strcmp(request, "shutdown"))
		loop->stopping = true;
	else if (!strcmp(request, "cancel"))
		loop->daemon->cancelled = true;
	else if (strcmp(request, "ping") != 0)
		*refusal = op_error_new("the daemon does not know the request '%s'", request);
	return NULL;
}

static bool is_store_long(const struct op_storing *storing)
{
	return op_storing_is_pending(storing) &&
		storing->wanted > storing->stored + BRIEF_STORE_BYTES;
}

static struct op_error *on_request(struct op_loop *loop)
{
	_cleanup_close_ int client = accept4(loop->listener, NULL, NULL, SOCK_CLOEXEC);
	const struct op_storing *storing = &loop->daemon->recorder.storing;
	char request[OP_MAX_PACKET] = "", reply[OP_MAX_PACKET];
	struct op_error *err, *refusal = NULL;
	bool waits, wants_snapshot;

	if (client < 0 || op_wait_readable(client, REQUEST_TIMEOUT_MS) <= 0 ||
	    recv(client, request, sizeof(request) - 1, MSG_DONTWAIT) <= 0)
		return NULL;
	tell(client, &(char){ OP_REPLY_WORKING }, 1);
	err = serve(loop, request, &refusal);
	wants_snapshot = op_starts_with(request, SNAPSHOT);
	waits = !refusal &&
		(wants_snapshot || asks_for_store(request) || op_starts_with(request, "save "));
	if (!err && !strcmp(request, "stop") && is_store_long(storing))
		tell(client, &(char){ OP_REPLY_BEGUN }, 1);
	else if (!err && !loop->stopping && !waits)
		tell(client, reply, op_control_pack(refusal, reply));
	else if (op_array_push(
			 &loop->waiting,
			 ((struct op_waiting_client){ client, storing->wanted, wants_snapshot })))
		op_take_fd(&client);
	op_error_destroy(refusal);
	return err;
}

static struct op_error *on_store(struct op_loop *loop)
{
	refuse(loop, op_daemon_collect_store(loop->daemon));
	return NULL;
}

static struct op_error *dump(struct op_loop *loop, bool stores)
{
	struct op_error *refusal = NULL, *err = op_daemon_dump(loop->daemon, stores, &refusal);

	refuse(loop, refusal);
	return err;
}

static struct op_error *save_incident(struct op_loop *loop)
{
	struct op_error *refusal = NULL,
			*err = op_flight_save(&loop->daemon->flight, false, &refusal);

	refuse(loop, refusal);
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
		op_error_destroy(op_messages_open(&loop->daemon->session_dir));
		op_message("Received SIGHUP.");
		return dump(loop, true);
	case SIGALRM:
		return dump(loop, true);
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
	struct op_recording *recording = &loop->daemon->recorder.recording;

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
	return op_inspector_collect(loop->daemon->recorder.recording.inspector);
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
		bool is_asked = status->dump_requests != daemon->dumps_done;

		if (status->enabled != loop->is_sampling)
			op_recorder_set_sampling(&daemon->recorder, status->enabled);
		loop->is_sampling = status->enabled;
		daemon->dumps_done = status->dump_requests;
		/* A run is stored when it ends, and not between its repeats. */
		if (is_asked || !status->enabled)
			err = dump(loop, is_asked || !daemon->options->run_command);
		/* Anyone may write to "dump", and must not keep us from other work with it. */
		if (status->dump_requests != daemon->dumps_done)
			break;
	}
	return err;
}

static int poll_timeout(const struct op_loop *loop)
{
	const struct op_daemon *daemon = loop->daemon;
	s64 next = MIN(op_recorder_flush_time(&daemon->recorder),
		       loop->waiting.count ? loop->next_sign_of_life : OP_FOR_EVER);

	next = MIN(next, op_flight_due_time(&daemon->flight));
	if (daemon->source.status.dump_requests != daemon->dumps_done)
		return 0;
	if (next == OP_FOR_EVER)
		return -1;
	return (int)(MAX(next - op_now() + NSEC_PER_MSEC - 1, 0) / NSEC_PER_MSEC);
}

struct op_error *op_loop_run(struct op_loop *loop)
{
	static struct op_error *(*const handlers[])(struct op_loop *) = {
		on_store,	 on_dynamic_code, on_samples, on_read_timer, on_inspection,
		on_unwind_table, on_signal,	  on_request, on_lifeline,
	};
	struct op_daemon *daemon = loop->daemon;
	struct pollfd fds[ARRAY_SIZE(handlers)] = {
		{ .events = POLLIN },
		{ .fd = daemon->source.kernel.dynamic.epoll, .events = POLLIN },
		{ .fd = daemon->source.buffer, .events = POLLIN },
		{ .fd = daemon->source.read_timer, .events = POLLIN },
		{ .fd = op_inspector_fd(daemon->recorder.recording.inspector), .events = POLLIN },
		{ .fd = op_job_queue_fd(daemon->source.user.tables.queue), .events = POLLIN },
		{ .fd = loop->signals, .events = POLLIN },
		{ .fd = loop->listener, .events = POLLIN },
		{ .fd = daemon->options->lifeline, .events = POLLIN },
	};
	struct op_error *err = NULL;

	while (!err && !loop->stopping) {
		/* It comes first, as the other handlers may replace the job. */
		fds[0].fd = daemon->recorder.storing.job.result;
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), poll_timeout(loop))) < 0)
			return op_error_os(errno, "cannot wait for samples");
		for (size_t i = 0; !err && !loop->stopping && i < ARRAY_SIZE(fds); i++)
			err = fds[i].revents ? handlers[i](loop) : NULL;
		if (!err && op_recorder_flush_time(&daemon->recorder) <= op_now())
			err = op_daemon_flush(daemon);
		if (!err && !loop->stopping)
			err = follow_driver(loop) ?: save_incident(loop);
		if (!err && !loop->stopping)
			attend_to_waiting(loop);
	}
	return err;
}
