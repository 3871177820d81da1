// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "libdb/errors.h"
#include "libdb/log_reader.h"

/* Only copies of modules make a segment larger than some dozens of MiB. */
#define MAX_SEGMENT_BYTES (4LL << 30)

/* Returns 0 for any other name. */
static u64 number_in(const char *name)
{
	char proper[OP_LOG_NAME_SIZE];
	u64 number;

	if (!op_starts_with(name, OP_LOG_PREFIX))
		return 0;
	number = strtoull(name + strlen(OP_LOG_PREFIX), NULL, 10);
	return number < INT64_MAX && !strcmp(name, op_log_name(proper, number)) ? number : 0;
}

static struct op_error *add_file(struct op_log *log, int dir, const char *name, const char *shown)
{
	_cleanup_close_ int fd =
		openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && errno == ENOENT)
		return NULL;
	if (fd < 0 && errno != ELOOP)
		return op_error_os(errno, "cannot read %s, beside %s", name, shown);
	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return op_error_hint(
			op_error_new("%s, beside %s, is not a regular file", name, shown),
			"move it away");
	if (!op_array_push(&log->files, ((struct op_log_file){ number_in(name), fd, 0 })))
		return op_error_no_memory();
	op_take_fd(&fd);
	return NULL;
}

static int by_number(const void *left, const void *right, void *context _unused_)
{
	const struct op_log_file *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

struct op_error *op_log_open(struct op_log *log, int dir, const char *shown)
{
	_cleanup_close_ int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_closedir_ DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	struct op_error *err = NULL;
	const struct dirent *entry;

	*log = (struct op_log){};
	/* Where the folder cannot be listed, a run that lacks its log shows as incomplete. */
	if (!folder)
		return errno == EACCES ? NULL : op_error_os(errno, "cannot read %s", shown);
	op_take_fd(&fd);
	while (!err && (entry = readdir(folder))) {
		if (number_in(entry->d_name))
			err = add_file(log, dir, entry->d_name, shown);
	}
	op_array_sort(&log->files, by_number, NULL);
	return err;
}

void op_log_close(struct op_log *log)
{
	op_array_for_each(file, &log->files)
		close(file->fd);
	op_array_clear(&log->files);
}

bool op_log_file_is_beyond(const struct op_log_file *file, const struct op_log_position *position)
{
	struct op_log_header header = {};
	struct stat status;

	if (pread(file->fd, &header, sizeof(header), 0) == sizeof(header) &&
	    header.session != position->session)
		return true;
	if (file->number != position->segment)
		return file->number > position->segment;
	return header.failed_run || fstat(file->fd, &status) < 0 ||
		(u64)status.st_size > position->offset;
}

bool op_log_is_beyond(const struct op_log *log, const struct op_log_position *position)
{
	op_array_for_each(file, &log->files) {
		if (op_log_file_is_beyond(file, position))
			return true;
	}
	return false;
}

static size_t size_of_whole_writes(const u8 *bytes, size_t size)
{
	size_t end = sizeof(struct op_log_header);

	while (size - end >= sizeof(struct op_log_write_header)) {
		const struct op_log_write_header *write = (const void *)(bytes + end);

		if (!write->size || write->size % sizeof(u64) ||
		    write->size > size - end - sizeof(*write) ||
		    write->checksum != op_log_checksum(write->size, write + 1, write->size))
			break;
		end += sizeof(*write) + write->size;
	}
	return end;
}

struct op_error *op_log_segment_read(struct op_log_segment *segment, const struct op_log_file *file,
				     u64 session, const char *shown)
{
	char name[OP_LOG_NAME_SIZE];
	struct stat status = {};
	size_t size = 0;
	ssize_t got = 0;

	*segment = (struct op_log_segment){};
	if (fstat(file->fd, &status) == 0 && status.st_size > MAX_SEGMENT_BYTES)
		return op_db_damaged(shown, "a file of its log is too large");
	segment->bytes = malloc(status.st_size + 1);
	if (!segment->bytes)
		return op_error_no_memory();
	while ((got = pread(file->fd, segment->bytes + size, status.st_size - size, (off_t)size)) >
	       0)
		size += got;
	op_log_name(name, file->number);
	if (got < 0)
		return op_error_os(errno, "cannot read %s, beside %s", name, shown);
	/* After a crash, a new file may be short, or have only zeros. */
	if (size < sizeof(segment->header) || !segment->bytes[0])
		return NULL;
	memcpy(&segment->header, segment->bytes, sizeof(segment->header));
	if (memcmp(segment->header.magic, OP_LOG_MAGIC, sizeof(OP_LOG_MAGIC)) != 0 ||
	    segment->header.session != session)
		return op_error_hint(op_error_new("%s, beside %s, is no part of that session's log",
						  name, shown),
				     "move it away");
	segment->size = size_of_whole_writes(segment->bytes, size);
	return NULL;
}

bool op_log_segment_next(const struct op_log_segment *segment, size_t *offset,
			 struct op_log_write *ret)
{
	const struct op_log_write_header *write;
	struct op_cursor rest;

	*offset = MAX(*offset, sizeof(segment->header));
	if (*offset >= segment->size)
		return false;
	write = (const void *)(segment->bytes + *offset);
	*offset += sizeof(*write) + write->size;
	rest = (struct op_cursor){ (const u8 *)(write + 1), segment->bytes + *offset, false };
	*ret = (struct op_log_write){};
	while (op_cursor_left(&rest)) {
		u64 word = op_cursor_number(&rest, sizeof(word)), size = word >> OP_LOG_TYPE_BITS;
		u64 type = word % (1 << OP_LOG_TYPE_BITS);
		struct op_cursor record = op_cursor_take(&rest, size);

		op_cursor_take(&rest, op_log_padded(size) - size);
		if (type < OP_NR_LOG_TYPES)
			ret->records[type] = record;
	}
	return true;
}
