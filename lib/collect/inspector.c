// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/collect/inspection.h"
#include "lib/collect/inspector.h"

/* How long a file may take to open, and then to be read. Answers from others extend the first. */
#define OPEN_PATIENCE (2 * NSEC_PER_SEC)
#define READ_PATIENCE (10 * NSEC_PER_SEC)
#define SUBMIT_PATIENCE_MS 1000
#define MAX_ANSWER_SIZE (512U << 20)
#define CHUNK_SIZE 65536

struct job {
	struct op_image *image;
	enum op_inspection_kind kind;
	int socket;
	s64 deadline;
	OP_ARRAY(char) answer;
};

struct op_inspector {
	struct op_images *images;
	OP_ARRAY(struct job *) jobs;
	pid_t server;
	int requests;
	int epoll;
};

struct op_error *op_inspector_create(struct op_images *images, struct op_inspector **ret)
{
	_cleanup_free_ struct op_inspector *inspector = calloc(1, sizeof(*inspector));
	_cleanup_close_ int epoll = epoll_create1(EPOLL_CLOEXEC);
	int pair[2];

	if (!inspector || epoll < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, "cannot set up the reading of profiled files");
	inspector->server = fork();
	if (inspector->server == 0)
		op_inspection_serve(pair[1]);
	op_close_at(&pair[1]);
	if (inspector->server < 0) {
		op_close_at(&pair[0]);
		return op_error_os(errno, "cannot start the reader of profiled files");
	}
	inspector->images = images;
	inspector->requests = pair[0];
	inspector->epoll = op_take_fd(&epoll);
	*ret = inspector;
	inspector = NULL;
	return NULL;
}

static void job_destroy(struct job *job)
{
	close(job->socket);
	free(job->answer.items);
	free(job);
}

void op_inspector_destroy(struct op_inspector *inspector)
{
	if (!inspector)
		return;
	op_array_for_each(job, &inspector->jobs)
		job_destroy(*job);
	free(inspector->jobs.items);
	close(inspector->requests);
	close(inspector->epoll);
	waitpid(inspector->server, NULL, WNOHANG);
	free(inspector);
}

int op_inspector_fd(const struct op_inspector *inspector)
{
	return inspector->epoll;
}

static void set_problem(struct op_inspector *inspector, struct op_image *image, const char *problem)
{
	image->problem = op_strings_add(&inspector->images->strings, problem);
	image->changed = true;
}

static bool send_request(int socket, struct op_inspection_request *request, int answer, int file)
{
	const int fds[] = { answer, file };
	size_t fds_size = file < 0 ? sizeof(fds[0]) : sizeof(fds);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = {};
	struct iovec data = {
		request, offsetof(struct op_inspection_request, path) + strlen(request->path)
	};
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(fds_size) };
	struct pollfd writable = { .fd = socket, .events = POLLOUT };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fds_size),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(header), fds, fds_size);
	poll(&writable, 1, SUBMIT_PATIENCE_MS);
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static struct op_error *submit(struct op_inspector *inspector, struct op_image *image,
			       struct op_inspection_request *request, int file)
{
	int pair[2] = { -1, -1 };
	struct epoll_event event = { .events = EPOLLIN };
	struct job *job;
	bool sent;

	sent = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0 &&
		send_request(inspector->requests, request, pair[1], file);
	op_close_at(&file);
	op_close_at(&pair[1]);
	if (!sent) {
		op_close_at(&pair[0]);
		if (request->kind == OP_INSPECT_PROGRAM)
			set_problem(inspector, image, "no process could be started to read it");
		return NULL;
	}
	shutdown(pair[0], SHUT_WR);

	job = calloc(1, sizeof(*job));
	if (!job || !op_array_push(&inspector->jobs, job)) {
		close(pair[0]);
		free(job);
		return op_error_no_memory();
	}
	*job = (struct job){ .image = image,
			     .kind = request->kind,
			     .socket = pair[0],
			     .deadline = op_now() + OPEN_PATIENCE };
	event.data.ptr = job;
	if (epoll_ctl(inspector->epoll, EPOLL_CTL_ADD, job->socket, &event) < 0)
		return op_error_os(errno, "cannot wait for the reader of %s", image->row.path);
	return NULL;
}

struct op_error *op_inspector_submit(struct op_inspector *inspector, struct op_image *image,
				     u64 inode, int file)
{
	struct op_inspection_request request = { .kind = OP_INSPECT_PROGRAM,
						 .inode = inode,
						 .size = image->row.size,
						 .mtime_ns = image->row.mtime_ns };

	snprintf(request.build_id.hex, sizeof(request.build_id.hex), "%s",
		 image->row.build_id ?: "");
	snprintf(request.path, sizeof(request.path), "%s", image->row.path);
	return submit(inspector, image, &request, file);
}

struct op_error *op_inspector_find_module(struct op_inspector *inspector, struct op_image *image,
					  const char *dirs)
{
	struct op_inspection_request request = { .kind = OP_INSPECT_MODULE };

	op_array_for_each(other, &inspector->images->all) {
		if ((*other)->copy && (*other)->row.identity == image->row.identity)
			return NULL;
	}
	snprintf(request.build_id.hex, sizeof(request.build_id.hex), "%s", image->row.build_id);
	snprintf(request.name, sizeof(request.name), "%s", image->row.path);
	snprintf(request.path, sizeof(request.path), "%s", dirs);
	return request.build_id.hex[0] && dirs[0] ? submit(inspector, image, &request, -1) : NULL;
}

struct op_error *op_inspector_ask_for_vdso32(struct op_inspector *inspector)
{
	struct op_image *image = inspector->images->special[OP_IMAGE_VDSO];
	pid_t process = image && !image->symtab ? image->process : 0;

	if (!process)
		return NULL;
	image->process = 0;
	return submit(inspector, image,
		      &(struct op_inspection_request){ .kind = OP_INSPECT_VDSO32, .pid = process },
		      -1);
}

struct op_error *op_inspector_ask_processes(struct op_inspector *inspector, s64 started)
{
	struct op_error *err = op_inspector_ask_for_vdso32(inspector);

	op_array_for_each(at, &inspector->images->all) {
		struct op_image *image = *at;

		if (err || image->row.kind != OP_IMAGE_ANONYMOUS || !image->process)
			continue;
		err = submit(inspector, image,
			     &(struct op_inspection_request){ .kind = OP_INSPECT_JIT_MAP,
							      .pid = image->process,
							      .size = image->row.size,
							      .mtime_ns = started * NSEC_PER_SEC },
			     -1);
		/* A JIT may add to its map at any time. */
		if (!image->symtab)
			image->process = 0;
	}
	return err;
}

/* The other process has parsed someone's file, so nothing that it says is trusted. */
static bool unpack(const struct job *job, struct op_inspection_result *result,
		   struct op_symtab *symtab)
{
	const char *at = job->answer.items + 1 + sizeof(*result);
	size_t symbols_size;

	if (job->answer.count < 1 + sizeof(*result))
		return false;
	memcpy(result, job->answer.items + 1, sizeof(*result));
	symbols_size = result->nr_symbols * sizeof(struct op_symbol);
	if (job->answer.count !=
		    1 + sizeof(*result) + symbols_size + result->names_size + result->copy_size ||
	    result->segments.count > ARRAY_SIZE(result->segments.items) ||
	    !op_array_extend(&symtab->symbols, result->nr_symbols) ||
	    !op_array_extend(&symtab->names, result->names_size))
		return false;
	memcpy(symtab->symbols.items, at, symbols_size);
	memcpy(symtab->names.items, at + symbols_size, result->names_size);
	result->problem[sizeof(result->problem) - 1] = '\0';
	result->build_id.hex[sizeof(result->build_id.hex) - 1] = '\0';
	result->build_id.hex[strspn(result->build_id.hex, "0123456789abcdef")] = '\0';
	return op_symtab_is_sound(symtab);
}

static struct op_error *apply_answer(struct op_inspector *inspector, const struct job *job)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_image *image = job->image;
	struct op_inspection_result result;
	char fallback[64];

	if (!unpack(job, &result, &symtab)) {
		if (job->kind == OP_INSPECT_PROGRAM)
			set_problem(inspector, image, "the process that read it died");
		return NULL;
	}
	if (job->kind == OP_INSPECT_MODULE && result.copy_size)
		return op_image_set_copy(image,
					 job->answer.items + job->answer.count - result.copy_size,
					 result.copy_size) ?
			NULL :
			op_error_no_memory();
	if (job->kind == OP_INSPECT_JIT_MAP && symtab.symbols.count) {
		image->row.size = (s64)result.size;
		op_image_drop_symtab(image);
		return op_image_set_symtab(inspector->images, image, &symtab) ?
			NULL :
			op_error_no_memory();
	}
	if (result.problem[0] && job->kind == OP_INSPECT_PROGRAM)
		set_problem(inspector, image, result.problem);
	if (!result.identified)
		return NULL;
	snprintf(fallback, sizeof(fallback), "%" PRId64 "-%" PRId64 "-%08x", image->row.size,
		 image->row.mtime_ns, result.checksum);
	if (!op_image_identify(inspector->images, image, result.build_id.hex, fallback) ||
	    !op_image_set_segments(image, &result.segments) ||
	    !op_image_set_symtab(inspector->images, image, &symtab))
		return op_error_no_memory();
	return NULL;
}

static void remove_job(struct op_inspector *inspector, struct job *job)
{
	size_t i = 0;

	while (inspector->jobs.items[i] != job)
		i++;
	inspector->jobs.items[i] = inspector->jobs.items[--inspector->jobs.count];
	job_destroy(job);
}

/* Requests are taken one after the other, so a file that waits for its turn is not hung. */
static void note_progress(struct op_inspector *inspector, struct job *opened)
{
	s64 now = op_now();

	op_array_for_each(job, &inspector->jobs) {
		if ((*job)->deadline > now)
			(*job)->deadline = MAX((*job)->deadline, now + OPEN_PATIENCE);
	}
	opened->deadline = now + READ_PATIENCE;
}

static struct op_error *read_answer(struct op_inspector *inspector, struct job *job)
{
	struct op_error *err;
	ssize_t got;

	do {
		char *chunk = op_array_extend(&job->answer, CHUNK_SIZE);

		if (!chunk)
			return op_error_no_memory();
		got = recv(job->socket, chunk, CHUNK_SIZE, MSG_DONTWAIT);
		job->answer.count -= CHUNK_SIZE;
		if (got < 0 && errno == EAGAIN)
			return NULL;
		if (got > 0 && !job->answer.count)
			note_progress(inspector, job);
		job->answer.count += MAX(got, 0);
	} while (got > 0 && job->answer.count < MAX_ANSWER_SIZE);
	err = apply_answer(inspector, job);
	remove_job(inspector, job);
	return err;
}

struct op_error *op_inspector_collect(struct op_inspector *inspector)
{
	struct epoll_event events[16];
	int count = epoll_wait(inspector->epoll, events, ARRAY_SIZE(events), 0);
	struct op_error *err = NULL;

	for (int i = 0; !err && i < count; i++)
		err = read_answer(inspector, events[i].data.ptr);
	return err;
}

struct op_error *op_inspector_wait(struct op_inspector *inspector)
{
	struct op_error *err = NULL;
	s64 patience;

	do {
		patience = 0;
		op_array_for_each(job, &inspector->jobs)
			patience = MAX(patience, (*job)->deadline - op_now());
		if (op_wait_readable(inspector->epoll, (int)(patience / NSEC_PER_MSEC)) <= 0)
			break;
		err = op_inspector_collect(inspector);
	} while (!err);
	return err;
}

void op_inspector_give_up(struct op_inspector *inspector)
{
	op_array_for_each(job, &inspector->jobs) {
		if ((*job)->kind == OP_INSPECT_PROGRAM)
			set_problem(inspector, (*job)->image, "it could not be read in time");
	}
}
