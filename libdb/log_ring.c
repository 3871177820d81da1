// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "libdb/log_ring.h"

static void remove_dropped(struct op_log_writer *writer)
{
	char name[OP_LOG_NAME_SIZE];

	while (writer->first_dropped < writer->end_of_dropped)
		unlinkat(writer->folder.dir, op_log_name(name, writer->first_dropped++), 0);
}

static bool is_being_synced(const struct op_log_writer *writer, const struct op_log_file *file)
{
	return writer->is_syncing && writer->sync.aio_fildes == file->fd &&
		aio_error(&writer->sync) == EINPROGRESS;
}

void op_log_ring_drop(struct op_log_writer *writer, s64 time)
{
	struct op_log_file *files = writer->log.files.items;
	size_t count = 0;

	for (; count + 1 < writer->log.files.count && files[count + 1].began <= time &&
	     !is_being_synced(writer, &files[count]);
	     count++) {
		close(files[count].fd);
		if (op_log_writer_holds(writer, &files[count]))
			continue;
		if (writer->first_dropped == writer->end_of_dropped)
			writer->first_dropped = files[count].number;
		writer->end_of_dropped = files[count].number + 1;
	}
	writer->log.files.count -= count;
	if (count)
		memmove(files, files + count, writer->log.files.count * sizeof(*files));
	if (!writer->first_held)
		remove_dropped(writer);
}

struct op_error *op_log_ring_spill(struct op_log_writer *writer)
{
	char name[OP_LOG_NAME_SIZE];
	struct op_error *err = NULL;

	writer->holds_back = false;
	remove_dropped(writer);
	op_array_for_each(file, &writer->log.files) {
		if (err || !op_log_writer_holds(writer, file))
			continue;
		err = op_log_copy_file(&writer->folder, op_log_name(name, file->number), &file->fd);
		writer->unsynced = writer->unsynced ?: file->number;
		writer->first_held = err ? file->number : file->number + 1;
	}
	if (!err)
		writer->first_held = 0;
	return err;
}

static struct op_error *copy_to(const struct op_session_folder *folder, const char *name, int fd)
{
	_cleanup_close_ int copy = dup(fd);

	return copy < 0 ? op_error_os(errno, "cannot write %s", folder->shown) :
			  op_log_copy_file(folder, name, &copy);
}

struct op_error *op_log_ring_share(const struct op_log_writer *writer,
				   const struct op_session_folder *folder)
{
	char name[OP_LOG_NAME_SIZE];
	struct op_error *err = NULL;

	for (size_t i = 0; !err && i + 1 < writer->log.files.count; i++) {
		const struct op_log_file *file = &writer->log.files.items[i];

		if (linkat(file->fd, "", folder->dir, op_log_name(name, file->number),
			   AT_EMPTY_PATH))
			err = copy_to(folder, name, file->fd);
	}
	/* It comes last, as it makes the folder a session. */
	return err ?: copy_to(folder, OP_DB_FILE, writer->database);
}
