// SPDX-License-Identifier: GPL-2.0-or-later
#include <archive.h>

#include "lib/base/packed_file.h"

#define BLOCK_BYTES 65536

static void close_archive(struct archive **archive)
{
	archive_read_free(*archive);
}

/* For some of its other formats, the library would start a program. */
static struct archive *open_archive(int fd)
{
	struct archive *archive = archive_read_new();

	if (!archive)
		return NULL;
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_format_raw(archive);
	lseek(fd, 0, SEEK_SET);
	return archive;
}

static bool begin(struct archive *archive, int fd)
{
	struct archive_entry *entry;

	return archive_read_open_fd(archive, fd, BLOCK_BYTES) == ARCHIVE_OK &&
		archive_read_next_header(archive, &entry) == ARCHIVE_OK;
}

/* Only a decoder fails on the first bytes of a file that has some, so that one is packed too. */
bool op_file_is_packed(int fd)
{
	_cleanup_(close_archive) struct archive *archive = open_archive(fd);

	if (!archive || lseek(fd, 0, SEEK_END) <= 0 || lseek(fd, 0, SEEK_SET))
		return false;
	return !begin(archive, fd) || archive_filter_count(archive) > 1;
}

struct op_error *op_file_unpack(int fd, const char *path,
				struct op_error *(*take)(void *context, const void *bytes,
							 size_t size),
				void *context)
{
	_cleanup_(close_archive) struct archive *archive = open_archive(fd);
	struct op_error *err = NULL;
	char block[BLOCK_BYTES];
	ssize_t size = -1;

	if (!archive)
		return op_error_no_memory();
	if (begin(archive, fd)) {
		while (!err && (size = archive_read_data(archive, block, sizeof(block))) > 0)
			err = take(context, block, size);
	}
	if (err || !size)
		return err;
	return op_error_hint(
		op_error_new("%s cannot be unpacked: %s", path,
			     archive_error_string(archive) ?: "it is damaged or empty"),
		"copy it again as a binary file");
}
