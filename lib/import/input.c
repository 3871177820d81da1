// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/packed_file.h"
#include "lib/import/input.h"

#define MAX_SPOOL_GIB 64
/* No recording shrinks so much. A small file may unpack to this many bytes all the same. */
#define MAX_PACKING_RATIO 1000
#define ALWAYS_UNPACKED (64 << 20)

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
	if (spool->packed_size &&
	    spool->size > MAX(spool->packed_size * MAX_PACKING_RATIO, ALWAYS_UNPACKED))
		return op_error_hint(
			op_error_new("%s unpacks to more than %d times its size", path,
				     MAX_PACKING_RATIO),
			"if it is sound, unpack it yourself, or record without compression");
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

struct unpacking {
	struct op_spool spool;
	const char *path;
};

static struct op_error *take_block(void *context, const void *bytes, size_t size)
{
	struct unpacking *unpacking = context;

	return op_spool_add(&unpacking->spool, unpacking->path, bytes, size);
}

static struct op_error *map_plain(int fd, const char *path, struct op_input *ret)
{
	struct unpacking unpacking = { .path = path };
	struct op_error *err;
	struct stat status;

	if (!op_file_is_packed(fd) || fstat(fd, &status) < 0)
		return map(fd, path, ret);
	unpacking.spool.packed_size = status.st_size;
	err = op_file_unpack(fd, path, take_block, &unpacking) ?:
		op_spool_map(&unpacking.spool, path, ret);
	ret->modified_ns = op_nanoseconds(status.st_mtim);
	op_spool_deinit(&unpacking.spool);
	return err;
}

bool op_input_is_packed(const char *path)
{
	_cleanup_close_ int fd = op_open_regular(path);

	return fd >= 0 && op_file_is_packed(fd);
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
		return map_plain(fd, path, input);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return op_error_hint(op_error_new("%s is neither a file nor a pipe",
						  is_standard ? "standard input" : path),
				     "use it like this: perf record -o - COMMAND | %s -",
				     program_invocation_short_name);
	err = fill_spool(&spool, fd, path);
	if (err || !spool.file)
		return err;
	if (fflush(spool.file) != 0)
		return cannot_spool(path);
	if (is_standard)
		dup2(fileno(spool.file), STDIN_FILENO);
	return map_plain(fileno(spool.file), path, input);
}

void op_input_trim(const struct op_input *input)
{
	if (input->bytes)
		madvise((void *)input->bytes, input->size, MADV_DONTNEED);
}

void op_input_close(struct op_input *input)
{
	if (input->bytes)
		munmap((void *)input->bytes, input->size);
	*input = (struct op_input){};
}
