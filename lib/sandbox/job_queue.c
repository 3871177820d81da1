// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each job belongs to the mount of its file. A mount has at most two sandboxes, so one that hangs
 * neither collects processes nor takes the turns of other mounts. A sandbox that has been silent
 * for too long is overdue: nobody waits for it, and it counts only against its own mount.
 */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <zlib.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/sandbox/job_queue.h"
#include "lib/sandbox/server_link.h"

#define MAX_SANDBOXES 4
#define MAX_SANDBOXES_ON_MOUNT 2
#define MAX_HELD_FILES 4096
/* How long a sandbox may be silent: at first, while it opens its file, and later. */
#define OPEN_PATIENCE (2 * NSEC_PER_SEC)
#define READ_PATIENCE (10 * NSEC_PER_SEC)
#define TICK (NSEC_PER_SEC / 2)
#define CHUNK_SIZE 65536
#define INSTALLED_FILE_DELAY (30 * NSEC_PER_SEC)
#define ROOM_FOR_URGENT_FILES 256

#define TOO_LATE "it could not be read in time"

struct entry {
	struct op_job job;
	s64 mount;
	int file;
	int socket; /* or -1 until it has a sandbox */
	s64 not_before; /* unless someone waits for the answer */
	s64 started;
	s64 deadline;
	bool was_awaited;
	OP_ARRAY(char) answer;
	size_t request_size;
	size_t extra_size;
	char message[]; /* the request, and then the extra bytes */
};

struct op_job_queue {
	const struct op_job_handlers *handlers;
	void *context;
	struct op_server_link server;
	OP_ARRAY(struct entry *) waiting; /* oldest first */
	OP_ARRAY(struct entry *) running;
	size_t room_for_files;
	s64 system_mount; /* that of /usr */
	s64 own_mount; /* that of our programs */
	int epoll;
	int timer; /* ticks while there are jobs */
	bool ticks;
};

/* Unlike statx(), this asks nothing of the filesystem. */
static s64 mount_of(int file)
{
	char path[48], info[256];
	const char *field;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", file);
	op_read_file(path, info, sizeof(info));
	field = strstr(info, "mnt_id:");
	return field ? strtoll(field + strlen("mnt_id:"), NULL, 10) : 0;
}

static s64 mount_of_path(const char *path)
{
	_cleanup_close_ int file = open(path, O_PATH | O_CLOEXEC);

	return mount_of(file);
}

struct op_error *op_job_queue_create(const struct op_job_handlers *handlers, void *context,
				     struct op_job_queue **ret)
{
	struct op_job_queue *queue = calloc(1, sizeof(*queue));
	struct rlimit files = {};
	struct op_error *err;

	if (!queue)
		return op_error_no_memory();
	getrlimit(RLIMIT_NOFILE, &files);
	*queue = (struct op_job_queue){
		.handlers = handlers,
		.context = context,
		.room_for_files = MIN(files.rlim_cur / 2, MAX_HELD_FILES),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
	};
	queue->system_mount = mount_of_path("/usr");
	queue->own_mount = mount_of_path("/proc/self/exe");
	queue->server = (struct op_server_link){ .requests = -1,
						 .pidfd = -1,
						 .is_urgent = handlers->is_urgent };
	err = handlers->is_urgent ? NULL : op_server_link_start(&queue->server);
	if (!err &&
	    epoll_ctl(queue->epoll, EPOLL_CTL_ADD, queue->timer,
		      &(struct epoll_event){ .events = EPOLLIN }) < 0)
		err = op_error_os(errno, "cannot set up the reading of profiled files");
	if (err)
		op_job_queue_destroy(queue);
	else
		*ret = queue;
	return err;
}

static void release_file(struct op_job_queue *queue, struct entry *entry)
{
	queue->room_for_files += entry->file >= 0;
	op_close_at(&entry->file);
}

static void entry_destroy(struct op_job_queue *queue, struct entry *entry)
{
	release_file(queue, entry);
	/* Closing is not enough to leave the set while a new child still has a copy. */
	if (entry->socket >= 0)
		epoll_ctl(queue->epoll, EPOLL_CTL_DEL, entry->socket, NULL);
	op_close_at(&entry->socket);
	free(entry->answer.items);
	free(entry);
}

/*
 * The files are closed before the sandboxes are killed. While a hung sandbox lives, our descriptor
 * is not the last one that holds its mount.
 */
void op_job_queue_destroy(struct op_job_queue *queue)
{
	if (!queue)
		return;
	op_array_for_each(entry, &queue->waiting)
		entry_destroy(queue, *entry);
	op_array_for_each(entry, &queue->running)
		entry_destroy(queue, *entry);
	op_server_link_stop(&queue->server);
	free(queue->waiting.items);
	free(queue->running.items);
	op_close_at(&queue->timer);
	op_close_at(&queue->epoll);
	free(queue);
}

int op_job_queue_fd(const struct op_job_queue *queue)
{
	return queue->epoll;
}

/* Without a file, the folder and the kind of request stand in for the mount. */
static s64 mount_of_job(const struct op_inspection_request *request, int file)
{
	size_t folder_length = op_base_name(request->path) - request->path;

	if (file >= 0)
		return mount_of(file);
	return -1 - (s64)crc32_z(request->kind, (const Bytef *)request->path, folder_length);
}

/*
 * Other files are read at once, as they may be rewritten, or their mount may be wanted gone. The
 * distribution's files and our own are replaced only by renaming, so our descriptor keeps them for
 * later. Most runs are over by then, and their workload never shares a CPU with those sandboxes.
 */
static bool can_wait(const struct op_job_queue *queue, const struct entry *entry, const char *path)
{
	if (queue->handlers->is_urgent || entry->file < 0 ||
	    queue->room_for_files <= ROOM_FOR_URGENT_FILES)
		return false;
	return (entry->mount == queue->own_mount || entry->mount == queue->system_mount) &&
		op_path_is_installed(path);
}

static size_t count_not_overdue(const struct op_job_queue *queue)
{
	s64 now = op_now();
	size_t count = 0;

	op_array_for_each(entry, &queue->running)
		count += (*entry)->deadline > now;
	return count;
}

static bool has_room(const struct op_job_queue *queue, s64 mount)
{
	size_t count = 0;

	op_array_for_each(entry, &queue->running)
		count += (*entry)->mount == mount;
	return count < MAX_SANDBOXES_ON_MOUNT;
}

static bool start(struct op_job_queue *queue, struct entry *entry)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = entry };
	_cleanup_close_ int ours = -1, theirs = -1;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return false;
	ours = pair[0];
	theirs = pair[1];
	if (send(ours, entry->message + entry->request_size, entry->extra_size, MSG_DONTWAIT) !=
		    (ssize_t)entry->extra_size ||
	    !op_array_push(&queue->running, entry))
		return false;
	if (epoll_ctl(queue->epoll, EPOLL_CTL_ADD, ours, &event) < 0 ||
	    !op_server_link_send(&queue->server, entry->message, entry->request_size, theirs,
				 entry->file)) {
		epoll_ctl(queue->epoll, EPOLL_CTL_DEL, ours, NULL);
		queue->running.count--;
		return false;
	}
	/* The sandbox waits for the shutdown, so that its copy of the file is the last one. */
	release_file(queue, entry);
	shutdown(ours, SHUT_WR);
	entry->socket = op_take_fd(&ours);
	entry->started = op_now();
	entry->deadline = entry->started + OPEN_PATIENCE;
	entry->was_awaited = queue->server.is_awaited;
	return true;
}

static void set_timer(struct op_job_queue *queue)
{
	bool ticks = queue->waiting.count || queue->running.count;
	struct timespec period = { .tv_nsec = ticks ? TICK : 0 };

	if (ticks != queue->ticks)
		timerfd_settime(queue->timer, 0, &(struct itimerspec){ period, period }, NULL);
	queue->ticks = ticks;
}

/* A job that cannot be started now stays in the queue, and the next tick tries again. */
static void start_jobs(struct op_job_queue *queue)
{
	size_t active = count_not_overdue(queue), kept = 0;
	s64 now = queue->server.is_awaited ? OP_FOR_EVER : op_now();
	bool can_start = true;

	op_array_for_each(at, &queue->waiting) {
		struct entry *entry = *at;

		if (can_start && entry->not_before <= now && active < MAX_SANDBOXES &&
		    has_room(queue, entry->mount)) {
			if (!queue->handlers->is_needed(queue->context, &entry->job)) {
				entry_destroy(queue, entry);
				continue;
			}
			can_start = start(queue, entry);
			active += can_start;
			if (can_start)
				continue;
		}
		queue->waiting.items[kept++] = entry;
	}
	queue->waiting.count = kept;
	set_timer(queue);
}

/* The packet ends with the last character of the path. */
static size_t size_of_request(const struct op_inspection_request *request)
{
	return offsetof(struct op_inspection_request, path) + strlen(request->path);
}

struct op_error *op_job_queue_add(struct op_job_queue *queue, void *subject,
				  const struct op_inspection_request *request, int file,
				  const void *extra, size_t extra_size)
{
	size_t size = size_of_request(request);
	struct entry *entry = malloc(sizeof(*entry) + size + extra_size);

	if (!entry || !op_array_push(&queue->waiting, entry)) {
		op_close_at(&file);
		free(entry);
		return op_error_no_memory();
	}
	*entry = (struct entry){ .job = { .kind = request->kind,
					  .subject = subject,
					  .inode = request->inode,
					  .pid = request->pid },
				 .mount = mount_of_job(request, file),
				 .socket = -1,
				 .request_size = size,
				 .extra_size = extra_size };
	memcpy(entry->message, request, size);
	if (extra_size)
		memcpy(entry->message + size, extra, extra_size);
	/* The recorder must not run out of descriptors. The sandbox then goes by the path. */
	if (!queue->room_for_files)
		op_close_at(&file);
	queue->room_for_files -= file >= 0;
	entry->file = file;
	if (can_wait(queue, entry, request->path))
		entry->not_before = op_now() + INSTALLED_FILE_DELAY;
	start_jobs(queue);
	return NULL;
}

static struct op_error *finish(struct op_job_queue *queue, struct entry *entry, const char *failure)
{
	struct op_error *err;

	entry->job.failure = failure;
	err = queue->handlers->finish(queue->context, &entry->job);
	op_array_for_each(running, &queue->running) {
		if (*running == entry)
			*running = queue->running.items[--queue->running.count];
	}
	entry_destroy(queue, entry);
	return err;
}

static struct op_error *finish_with_answer(struct op_job_queue *queue, struct entry *entry)
{
	const char *mark = memchr(entry->answer.items, OP_RESULT_FOLLOWS, entry->answer.count);

	if (!mark)
		return finish(queue, entry, "the process that read it died");
	entry->job.result = mark + 1;
	entry->job.result_size = entry->answer.items + entry->answer.count - entry->job.result;
	return finish(queue, entry, NULL);
}

static struct op_error *read_answer(struct op_job_queue *queue, struct entry *entry)
{
	ssize_t got;

	entry->deadline = op_now() + READ_PATIENCE;
	do {
		if (!op_array_reserve(&entry->answer, CHUNK_SIZE))
			return op_error_no_memory();
		got = recv(entry->socket, entry->answer.items + entry->answer.count, CHUNK_SIZE,
			   MSG_DONTWAIT);
		entry->answer.count += MAX(got, 0);
		if (got < 0 && errno == EAGAIN)
			return NULL;
	} while (got > 0 && entry->answer.count < OP_MAX_ANSWER_SIZE);
	return finish_with_answer(queue, entry);
}

/* A sandbox ends itself at this age, unless its filesystem does not let it. */
static struct op_error *drop_old_jobs(struct op_job_queue *queue)
{
	s64 oldest = op_now() - OP_SANDBOX_LIFE_SECONDS * NSEC_PER_SEC;
	struct op_error *err = NULL;
	u64 expirations;

	if (read(queue->timer, &expirations, sizeof(expirations)) <= 0)
		return NULL;
	for (size_t i = queue->running.count; !err && i--;) {
		if (queue->running.items[i]->started < oldest)
			err = finish(queue, queue->running.items[i], TOO_LATE);
	}
	return err;
}

struct op_error *op_job_queue_collect(struct op_job_queue *queue)
{
	struct epoll_event events[16];
	int count = epoll_wait(queue->epoll, events, ARRAY_SIZE(events), 0);
	struct op_error *err = NULL;
	bool ticked = false;

	if (count <= 0)
		return NULL;
	for (int i = 0; !err && i < count; i++) {
		if (events[i].data.ptr)
			err = read_answer(queue, events[i].data.ptr);
		else
			ticked = true;
	}
	if (!err && ticked)
		err = drop_old_jobs(queue);
	start_jobs(queue);
	return err;
}

/* At low priority a sandbox may be late only because it had no CPU. Each gets one more chance. */
static void renew_patience(struct op_job_queue *queue)
{
	op_array_for_each(at, &queue->running) {
		struct entry *entry = *at;

		if (!entry->was_awaited)
			entry->deadline =
				op_now() + (entry->answer.count ? READ_PATIENCE : OPEN_PATIENCE);
		entry->was_awaited = true;
	}
}

struct op_error *op_job_queue_wait(struct op_job_queue *queue, s64 longest)
{
	s64 end = op_now() + longest;
	struct op_error *err;

	if (!queue->waiting.count && !queue->running.count)
		return NULL;
	op_server_link_set_awaited(&queue->server, true);
	renew_patience(queue);
	start_jobs(queue);
	do
		err = op_job_queue_collect(queue);
	while (!err && count_not_overdue(queue) && op_now() < end &&
	       op_wait_readable(queue->epoll, -1) > 0);
	op_server_link_set_awaited(&queue->server, false);
	return err;
}

void op_job_queue_give_up(struct op_job_queue *queue)
{
	op_array_for_each(entry, &queue->waiting)
		op_error_destroy(finish(queue, *entry, TOO_LATE));
	queue->waiting.count = 0;
	while (queue->running.count)
		op_error_destroy(finish(queue, queue->running.items[0], TOO_LATE));
	set_timer(queue);
}
