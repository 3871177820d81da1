// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds a JIT's /tmp/perf-PID.map, which has lines of "START SIZE NAME", or else its jitdump. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/sandbox/reading.h"
#include "lib/symbols/jit_dump.h"
#include "lib/symbols/jit_map.h"

#define START_TIME_FIELD 22
#define MAX_MAP_MIB 256

/* The file may be left over from an earlier process with that number, or be someone else's. */
static bool is_by_process(const struct stat *map, const struct op_inspection_request *request)
{
	struct timespec now, uptime;
	struct stat process;
	char path[32];
	u64 ticks;

	snprintf(path, sizeof(path), "/proc/%d", request->pid);
	if (stat(path, &process) < 0 ||
	    !op_process_stat_field(request->pid, START_TIME_FIELD, &ticks))
		return op_nanoseconds(map->st_mtim) >= request->mtime_ns;
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return (map->st_uid == process.st_uid || map->st_uid == 0) &&
		op_nanoseconds(map->st_mtim) + NSEC_PER_SEC / 10 >= op_nanoseconds(now) -
			op_nanoseconds(uptime) + (s64)ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

/* Returns the ID by which a process knows itself. */
static pid_t inner_pid(pid_t pid)
{
	_cleanup_free_ char *line = NULL;
	_cleanup_fclose_ FILE *status = NULL;
	char path[32];
	size_t size;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	while (status && getline(&line, &size, status) > 0) {
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
	}
	return pid;
}

/* Opens @folder as the process sees it. A link there cannot lead out of its container. */
static int open_inner_folder(pid_t pid, const char *folder)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	_cleanup_close_ int root = -1;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	root = open(path, O_PATH);
	return root < 0 ? -1 : (int)syscall(SYS_openat2, root, folder, &how, sizeof(how));
}

static bool is_same_folder(int a, int b)
{
	struct stat of_a, of_b;

	return fstat(a, &of_a) == 0 && fstat(b, &of_b) == 0 && of_a.st_dev == of_b.st_dev &&
		of_a.st_ino == of_b.st_ino;
}

static int open_own(int folder, const char *name, const struct op_inspection_request *request,
		    struct stat *status)
{
	_cleanup_close_ int place = -1;
	char path[32];

	place = openat(folder, name, O_PATH | O_NOFOLLOW);
	if (fstat(place, status) < 0 || !S_ISREG(status->st_mode) || status->st_nlink != 1 ||
	    !is_by_process(status, request))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", place);
	return open(path, O_RDONLY | O_NONBLOCK);
}

static int open_map(int folder, pid_t pid, const struct op_inspection_request *request,
		    struct stat *status)
{
	char name[32];

	snprintf(name, sizeof(name), "perf-%d.map", pid);
	return open_own(folder, name, request, status);
}

/* A JIT maps its dump, so that it can be found. */
static int find_dump(const struct op_inspection_request *request, struct stat *status)
{
	_cleanup_free_ char *list = op_format("/proc/%d/maps", request->pid), *line = NULL;
	_cleanup_fclose_ FILE *maps = list ? fopen(list, "re") : NULL;
	size_t size;

	while (maps && getline(&line, &size, maps) > 0) {
		char *path = strchr(line, '/'), *name = strrchr(line, '/');
		_cleanup_close_ int folder = -1;

		line[strcspn(line, "\n")] = '\0';
		if (!path || !op_is_jit_dump(path))
			continue;
		*name = '\0';
		folder = open_inner_folder(request->pid, path[0] ? path : "/");
		return open_own(folder, name + 1, request, status);
	}
	return -1;
}

/* Some tools copy a container's map to our /tmp, under the ID that the process has here. */
static int find_map(struct op_reading *reading, struct stat *status)
{
	const struct op_inspection_request *request = &reading->request;
	_cleanup_close_ int ours = open("/tmp", O_PATH),
			    theirs = open_inner_folder(request->pid, "tmp");
	pid_t pid = inner_pid(request->pid);
	int fd;

	reading->result.is_contained =
		theirs >= 0 && (pid != request->pid || !is_same_folder(ours, theirs));
	fd = reading->result.is_contained ? open_map(theirs, pid, request, status) : -1;
	return fd >= 0 ? fd : open_map(ours, request->pid, request, status);
}

static struct op_error *read_dump(struct op_reading *reading, FILE *file)
{
	_cleanup_(op_jit_dump_deinit) struct op_jit_dump dump = {};

	return op_jit_dump_read(&dump, file) &&
			op_jit_names_merge(&reading->symtab, &dump.functions) ?
		NULL :
		op_error_no_memory();
}

struct op_error *op_read_jit_map(struct op_reading *reading)
{
	struct stat status;
	int map = find_map(reading, &status);
	_cleanup_fclose_ FILE *file =
		fdopen(map >= 0 ? map : find_dump(&reading->request, &status), "r");
	_cleanup_free_ char *text = NULL;
	struct op_error *err;

	if (!file || (u64)status.st_size == reading->request.size)
		return NULL;
	if (map >= 0 && status.st_size > MAX_MAP_MIB << 20)
		return op_error_new("/tmp/perf-%d.map is larger than %d MiB", reading->request.pid,
				    MAX_MAP_MIB);
	err = op_reading_drop_privileges(reading);
	if (err)
		return err;
	reading->result.size = status.st_size;
	if (map < 0)
		return read_dump(reading, file);
	text = calloc(1, status.st_size + 1);
	if (!text)
		return op_error_no_memory();
	text[fread(text, 1, status.st_size, file)] = '\0';
	return op_jit_map_parse(&reading->symtab, text) ? NULL : op_error_no_memory();
}
