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

#include "lib/base/file.h"
#include "lib/collect/readers.h"

#define NOBODY 65534
#define MAX_MEMORY (4ULL << 30)
#define MAX_CPU_SECONDS 60

static bool receive(int socket, struct op_reading *reading)
{
	int fds[2] = { -1, -1 };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
	struct iovec data = { &reading->request, sizeof(reading->request) - 1 };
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
	reading->answer = fds[0];
	reading->file = fds[1];
	return true;
}

static void announce(struct op_reading *reading)
{
	if (!reading->announced)
		op_write_all(reading->answer, "", 1);
	reading->announced = true;
}

struct op_error *op_reading_drop_privileges(struct op_reading *reading)
{
	const struct rlimit memory = { MAX_MEMORY, MAX_MEMORY },
			    cpu = { MAX_CPU_SECONDS, MAX_CPU_SECONDS }, none = {};

	if (geteuid() == 0 &&
	    (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
	     setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return op_error_os(errno, "privileges cannot be dropped to read it");
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_DATA, &memory);
	setrlimit(RLIMIT_CPU, &cpu);
	setrlimit(RLIMIT_NPROC, &none);
	announce(reading);
	return NULL;
}

/* The readers have closed their files by now: the recorder may be slow to take the answer. */
static void inspect(struct op_reading *reading)
{
	static op_reader *const readers[] = { op_read_program, op_read_module, op_read_jit_map,
					      op_read_vdso32 };
	struct op_inspection_result *result = &reading->result;
	struct op_error *err;
	struct stat status;
	char byte;

	/* The recorder says when it has closed its copy, so that ours is the last one. */
	if (read(reading->answer, &byte, 1) < 0)
		return;
	err = readers[reading->request.kind](reading);
	if (err) {
		snprintf(result->problem, sizeof(result->problem), "%s", err->message);
		op_symtab_deinit(&reading->symtab);
		op_error_destroy(err);
	}
	if (fstat(reading->copy, &status) == 0 && status.st_size <= OP_MAX_COPY_SIZE)
		result->copy_size = (u32)status.st_size;
	result->nr_symbols = (u32)reading->symtab.symbols.count;
	result->names_size = (u32)reading->symtab.names.count;
	announce(reading);
	op_write_all(reading->answer, result, sizeof(*result));
	op_write_all(reading->answer, reading->symtab.symbols.items,
		     result->nr_symbols * sizeof(struct op_symbol));
	op_write_all(reading->answer, reading->symtab.names.items, result->names_size);
	if (result->copy_size)
		op_copy_file(reading->copy, reading->answer);
}

/* The child takes the request itself, so this process never holds a file. */
static bool serve_one(int socket)
{
	struct op_reading reading = { .copy = -1 };
	int taken[2];
	char byte;
	bool more;

	if (op_wait_readable(socket, -1) < 0 || pipe(taken) < 0)
		return false;
	if (fork() == 0) {
		if (receive(socket, &reading) && write(taken[1], "", 1) == 1) {
			op_close_others(reading.answer, reading.file);
			inspect(&reading);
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
