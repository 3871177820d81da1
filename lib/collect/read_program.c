// SPDX-License-Identifier: GPL-2.0-or-later
/* The identity and the functions of a program or library. */
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/collect/readers.h"

static bool is_sampled_version(int fd, const struct op_inspection_request *request)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return false;
	return request->build_id.hex[0] ||
		((u64)status.st_size == request->size &&
		 op_nanoseconds(status.st_mtim) == request->mtime_ns);
}

static struct op_error *open_file(struct op_reading *reading, int *ret)
{
	const struct op_inspection_request *request = &reading->request;
	_cleanup_close_ int file = op_take_fd(&reading->file);
	struct stat status;
	char link[32], byte;

	if (file < 0) {
		file = open(request->path, O_PATH);
		if (file < 0 || fstat(file, &status) < 0 ||
		    (!request->build_id.hex[0] && status.st_ino != request->inode))
			return op_error_new("it was gone before it could be read");
	}
	if (!is_sampled_version(file, request))
		return op_error_new("it changed before it could be read");
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	*ret = open(link, O_RDONLY | O_NOCTTY);
	return *ret < 0 || pread(*ret, &byte, 1, 0) < 0 ? op_error_os(errno, "it cannot be read") :
							  NULL;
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

struct op_error *op_reading_parse(struct op_reading *reading, const struct op_elf *binary)
{
	struct op_inspection_result *result = &reading->result;
	const char *wanted = reading->request.build_id.hex;

	if (wanted[0] && strcmp(wanted, binary->build_id.hex) != 0)
		return op_error_new("it changed before it could be read");
	result->build_id = binary->build_id;
	result->identified = true;
	if (!binary->elf)
		return op_error_new("it is not an ELF file");
	op_segments_read(&result->segments, binary);
	return op_elf_read_symbols(&reading->symtab, binary, reading->request.path,
				   &result->segments);
}

/* Without privileges, a debug file beside a binary in someone's home is reached only from there. */
static struct op_error *enter_folder(const char *path)
{
	_cleanup_free_ char *copy = strdup(path);

	return !copy || (chdir(dirname(copy)) < 0 && errno == ENOMEM) ? op_error_no_memory() : NULL;
}

struct op_error *op_read_program(struct op_reading *reading)
{
	_cleanup_elf_ struct op_elf binary = {};
	_cleanup_close_ int fd = -1;
	struct op_error *err = open_file(reading, &fd) ?: enter_folder(reading->request.path);
	struct stat status;

	err = err ?: op_reading_drop_privileges(reading);

	if (err)
		return err;
	op_elf_open_fd(&binary, dup(fd));
	reading->result.checksum = binary.build_id.hex[0] ? 0 : checksum(fd);
	err = op_reading_parse(reading, &binary);
	/* A process without privileges may not be allowed fstat() on a FUSE mount. */
	if (fstat(fd, &status) < 0 || is_sampled_version(fd, &reading->request))
		return err;
	reading->result = (struct op_inspection_result){};
	return op_error_first(op_error_new("it changed while it was read"), err);
}
