// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/import/input.h"

#define MAX_SPOOL_GIB 64

static const char *spool_folder(void)
{
	return getenv("TMPDIR") ?: P_tmpdir;
}

static struct op_error *cannot_spool(const char *path)
{
	return op_error_hint(
		op_error_os(errno, "cannot keep the contents of %s in %s", path, spool_folder()),
		"set TMPDIR to a folder with room for them");
}

struct op_error *op_spool_add(struct op_spool *spool, const char *path, const void *bytes,
			      size_t size)
{
	spool->size += size;
	if (spool->size >> 30 >= MAX_SPOOL_GIB)
		return op_error_hint(op_error_new("%s holds more than %d GiB", path, MAX_SPOOL_GIB),
				     "save it to a file that is not compressed, and name that");
	if (!spool->file)
		spool->file =
			fdopen(open(spool_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), "w");
	return spool->file && fwrite(bytes, 1, size, spool->file) == size ? NULL :
									    cannot_spool(path);
}

static struct op_error *map(int fd, const char *path, struct op_input *ret)
{
	struct stat status;
	void *bytes = NULL;

	if (fstat(fd, &status) < 0)
		return op_error_os(errno, "cannot read %s", path);
	if (status.st_size)
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return op_error_os(errno, "cannot read %s", path);
	*ret = (struct op_input){ bytes, status.st_size, op_nanoseconds(status.st_mtim) };
	return NULL;
}

struct op_error *op_spool_map(struct op_spool *spool, const char *path, struct op_input *ret)
{
	*ret = (struct op_input){};
	if (!spool->file)
		return NULL;
	return fflush(spool->file) == 0 ? map(fileno(spool->file), path, ret) : cannot_spool(path);
}

void op_spool_deinit(struct op_spool *spool)
{
	op_fclose_at(&spool->file);
}

static struct op_error *fill_spool(struct op_spool *spool, int fd, const char *path)
{
	struct op_error *err = NULL;
	char block[65536];
	ssize_t size;

	while (!err && (size = read(fd, block, sizeof(block))))
		err = size < 0 ? op_error_os(errno, "cannot read %s", path) :
				 op_spool_add(spool, path, block, size);
	return err;
}

struct op_error *op_input_open(struct op_input *input, const char *path)
{
	bool is_standard = !strcmp(path, OP_STANDARD_INPUT);
	_cleanup_close_ int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(op_spool_deinit) struct op_spool spool = {};
	struct op_error *err;
	struct stat status;

	*input = (struct op_input){};
	if (fd < 0 || fstat(fd, &status) < 0)
		return op_error_os(errno, "cannot read %s", path);
	if (S_ISREG(status.st_mode))
		return map(fd, path, input);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return op_error_hint(op_error_new("%s is neither a file nor a pipe",
						  is_standard ? "standard input" : path),
				     "use it like this: perf record -o - COMMAND | %s -",
				     program_invocation_short_name);
	err = fill_spool(&spool, fd, path) ?: op_spool_map(&spool, path, input);
	if (!err && is_standard && spool.file)
		dup2(fileno(spool.file), STDIN_FILENO);
	return err;
}

void op_input_close(struct op_input *input)
{
	if (input->bytes)
		munmap((void *)input->bytes, input->size);
	*input = (struct op_input){};
}
