// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Read a profiled file, far from the recorder. Any user's file can be malformed, or be on a
 * mount where even close() hangs for ever. So each file gets a process, which parses it without
 * privileges, and no other process ever holds it.
 */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/file.h"
#include "lib/collect/inspection.h"

#define NOBODY 65534
#define MAX_MEMORY (4ULL << 30)
#define MAX_CPU_SECONDS 60

struct job {
	struct op_inspection_request request;
	int answer;
	int file; /* O_PATH, or -1 */
};

static bool receive(int socket, struct job *job)
{
	int fds[2] = { -1, -1 };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
	struct iovec data = { &job->request, sizeof(job->request) - 1 };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0)) <= 0)
		return false;
	header = CMSG_FIRSTHDR(&message);
	if (header)
		memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
	job->answer = fds[0];
	job->file = fds[1];
	return true;
}

static bool is_sampled_version(int fd, const struct op_inspection_request *request)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       (u64)status.st_size == request->size &&
	       op_nanoseconds(status.st_mtim) == request->mtime_ns;
}

static struct op_error *open_file(struct job *job, int *ret)
{
	_cleanup_close_ int file = job->file;
	struct stat status;
	char link[32];

	if (file < 0) {
		file = open(job->request.path, O_PATH);
		if (file < 0 || fstat(file, &status) < 0 || status.st_ino != job->request.inode)
			return op_error_new("it was gone before it could be read");
	}
	if (!is_sampled_version(file, &job->request))
		return op_error_new("it changed before it could be read");
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	*ret = open(link, O_RDONLY | O_NOCTTY);
	return *ret < 0 ? op_error_os(errno, "it cannot be opened") : NULL;
}

static struct op_error *drop_privileges(void)
{
	const struct rlimit memory = { MAX_MEMORY, MAX_MEMORY },
			    cpu = { MAX_CPU_SECONDS, MAX_CPU_SECONDS }, none = {};

	if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
			       setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return op_error_os(errno, "privileges cannot be dropped to read it");
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_DATA, &memory);
	setrlimit(RLIMIT_CPU, &cpu);
	setrlimit(RLIMIT_NPROC, &none);
	return NULL;
}

static u32 checksum(int fd)
{
	Bytef block[65536];
	uLong sum = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, block, sizeof(block), at)) > 0; at += got)
		sum = crc32_z(sum, block, got);
	return (u32)sum;
}

static struct op_error *parse(int fd, const char *path, struct op_inspection_result *result,
			      struct op_symtab *symtab)
{
	_cleanup_elf_ struct op_elf binary = {};
	bool is_elf = op_elf_open_fd(&binary, dup(fd));

	result->build_id = binary.build_id;
	result->checksum = binary.build_id.hex[0] ? 0 : checksum(fd);
	result->identified = true;
	if (!is_elf)
		return op_error_new("it is not an ELF file");
	op_segments_read(&result->segments, &binary);
	return op_elf_read_symbols(symtab, &binary, path, &result->segments);
}

/* A process without privileges may not be allowed fstat() on a FUSE mount. */
static bool has_changed(int fd, const struct op_inspection_request *request)
{
	struct stat status;

	return fstat(fd, &status) == 0 && !is_sampled_version(fd, request);
}

static void inspect(struct job *job)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_inspection_result result = {};
	struct op_error *err;
	char byte = 0;
	int fd = -1;

	/* The recorder says when it has closed its copy, so that ours is the last one. */
	if (read(job->answer, &byte, 1) < 0)
		return;
	err = open_file(job, &fd) ?: drop_privileges();
	if (!err && pread(fd, &byte, 1, 0) < 0)
		err = op_error_os(errno, "it cannot be read");
	op_write_all(job->answer, &byte, 1);
	err = err ?: parse(fd, job->request.path, &result, &symtab);
	if (result.identified && has_changed(fd, &job->request)) {
		result = (struct op_inspection_result){};
		err = op_error_first(op_error_new("it changed while it was read"), err);
	}
	if (err) {
		snprintf(result.problem, sizeof(result.problem), "%s", err->message);
		op_symtab_deinit(&symtab);
		op_error_destroy(err);
	}
	result.nr_symbols = (u32)symtab.symbols.count;
	result.names_size = (u32)symtab.names.count;
	/* Before the answer, whose reader may be slow: the file keeps its filesystem busy. */
	op_close_at(&fd);
	op_write_all(job->answer, &result, sizeof(result));
	op_write_all(job->answer, symtab.symbols.items,
		     result.nr_symbols * sizeof(struct op_symbol));
	op_write_all(job->answer, symtab.names.items, result.names_size);
}

/* The child takes the request itself, so this process never holds a file. */
static bool serve_one(int socket)
{
	struct job job = {};
	int taken[2];
	char byte;
	bool more;

	if (op_wait_readable(socket, -1) < 0 || pipe(taken) < 0)
		return false;
	if (fork() == 0) {
		if (receive(socket, &job) && write(taken[1], "", 1) == 1) {
			op_close_others(job.answer, job.file);
			inspect(&job);
		}
		_exit(EXIT_SUCCESS);
	}
	close(taken[1]);
	more = read(taken[0], &byte, 1) == 1;
	close(taken[0]);
	return more;
}

void op_inspection_serve(int socket)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	op_close_others(socket, -1);
	prctl(PR_SET_NAME, "opinspect");
	signal(SIGCHLD, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	if (chdir("/") == 0) {
		while (serve_one(socket))
			;
	}
	_exit(EXIT_SUCCESS);
}
