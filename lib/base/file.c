// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <poll.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

ssize_t op_read_file(const char *path, void *buffer, size_t size)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got = 1;

	*(char *)buffer = '\0';
	if (fd < 0)
		return -1;
	while (got > 0 && length < size - 1) {
		got = TEMP_FAILURE_RETRY(read(fd, (char *)buffer + length, size - 1 - length));
		if (got < 0)
			return -1;
		length += got;
		((char *)buffer)[length] = '\0';
	}
	return (ssize_t)length;
}

ssize_t op_read_line(const char *path, char *buffer, size_t size)
{
	ssize_t length = op_read_file(path, buffer, size);

	if (length > 0 && buffer[length - 1] == '\n')
		buffer[--length] = '\0';
	return length;
}

int op_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (written < 0)
			return -1;
		done += written;
	}
	return 0;
}

void op_close_others(int keep, int keep_too)
{
	const int kept[] = { MIN(keep, keep_too), MAX(keep, keep_too) };
	int first = STDERR_FILENO + 1;

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		if (kept[i] > first)
			close_range(first, kept[i] - 1, 0);
		first = MAX(first, kept[i] + 1);
	}
	close_range(first, ~0U, 0);
}

int op_wait_readable(int fd, int timeout_ms)
{
	struct pollfd request = { .fd = fd, .events = POLLIN };

	return (int)TEMP_FAILURE_RETRY(poll(&request, 1, timeout_ms));
}

char *op_program_dir(void)
{
	char *path = realpath("/proc/self/exe", NULL);
	char *slash = path ? strrchr(path, '/') : NULL;

	if (slash)
		*slash = '\0';
	return path;
}

char *op_sibling_program(const char *name)
{
	_cleanup_free_ char *dir = op_program_dir();

	return dir ? op_format("%s/%s", dir, name) : NULL;
}

bool op_path_is_installed(const char *path)
{
	_cleanup_free_ char *own_prefix = op_sibling_program("op");

	return (own_prefix && op_starts_with(path, own_prefix)) ||
		(op_starts_with(path, "/usr/") && !op_starts_with(path, "/usr/local/") &&
		 !op_starts_with(path, "/usr/src/"));
}

char *op_absolute_path(const char *path)
{
	_cleanup_free_ char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	return here ? op_format("%s/%s", here, path) : strdup(path);
}

int op_copy_file(int from, int to)
{
	char block[65536];
	ssize_t got;

	for (off_t at = 0; (got = pread(from, block, sizeof(block), at)) > 0; at += got) {
		if (op_write_all(to, block, got) < 0)
			return -1;
	}
	return (int)got;
}

int op_open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return -1;
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) :
					 -1;
}

bool op_file_starts_with(const char *path, const char *magic)
{
	_cleanup_close_ int fd = op_open_regular(path);
	char start[64];
	size_t size = MIN(strlen(magic), sizeof(start));

	return fd >= 0 && pread(fd, start, size, 0) == (ssize_t)size && !memcmp(start, magic, size);
}

bool op_process_stat_field(pid_t pid, int field, u64 *ret)
{
	char path[32], stat[1024];
	const char *at;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	op_read_file(path, stat, sizeof(stat));
	/* The second field is the command name, which may hold anything. */
	at = strrchr(stat, ')');
	for (int i = 2; at && i < field; i++)
		at = strchr(at + 1, ' ');
	if (at)
		*ret = strtoull(at, NULL, 10);
	return at;
}

bool op_process_is_alive(pid_t pid)
{
	const int flags_field = 9, exiting = 0x4;
	u64 flags;

	return op_process_stat_field(pid, flags_field, &flags) && !(flags & exiting);
}

void op_allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}
