// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "libdb/errors.h"
#include "libdb/log_writer.h"

#define WAL_FILE OP_DB_FILE "-wal"

/* Keeps *@fd as it is if the folder has no such file. */
static void hold(const struct op_log_writer *writer, const char *name, int *fd)
{
	int opened = openat(writer->folder.dir, name,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (opened >= 0 && !op_dir_is_only_name(writer->folder.dir, name, opened))
		op_close_at(&opened);
	if (opened < 0)
		return;
	op_close_at(fd);
	*fd = opened;
}

struct op_error *op_log_writer_create(int dir, const char *shown, const struct op_owner *owner,
				      struct op_log_writer **ret)
{
	struct op_log_writer *writer = malloc(sizeof(*writer));
	struct op_store store = { .moment = OP_STORE_FIRST };
	struct op_error *err;

	if (!writer)
		return op_error_no_memory();
	*writer = (struct op_log_writer){ .database = -1, .wal = -1 };
	err = op_session_folder_take(&writer->folder, dir, shown, owner) ?:
		op_store_log(&writer->folder, &store);
	if (err) {
		op_log_writer_destroy(writer);
		return err;
	}
	writer->session = store.position.session;
	writer->next_number = store.position.segment + 1;
	hold(writer, OP_DB_FILE, &writer->database);
	hold(writer, WAL_FILE, &writer->wal);
	*ret = writer;
	return NULL;
}

/* Returns the error number of the last sync, which is EINPROGRESS until that has ended. */
static int check_sync(struct op_log_writer *writer, bool waits)
{
	int result = 0;

	while (writer->is_syncing && (result = aio_error(&writer->sync)) == EINPROGRESS) {
		if (!waits)
			return result;
		aio_suspend(&(const struct aiocb *){ &writer->sync }, 1, NULL);
	}
	writer->is_syncing = false;
	return result;
}

void op_log_writer_destroy(struct op_log_writer *writer)
{
	if (!writer)
		return;
	check_sync(writer, true);
	op_log_close(&writer->log);
	op_close_at(&writer->database);
	op_close_at(&writer->wal);
	op_session_folder_release(&writer->folder);
	free(writer);
}

static const struct op_log_file *last_file(const struct op_log_writer *writer)
{
	return &writer->log.files.items[writer->log.files.count - 1];
}

static struct op_error *failure(const struct op_session_folder *folder, const char *name,
				int errnum)
{
	struct op_error *err = op_error_os(errnum, "cannot write %s/%s", folder->shown, name);

	return errnum == ENOSPC || errnum == EDQUOT ? op_db_hint_at_room(err) : err;
}

static struct op_error *create_file(const struct op_session_folder *folder, const char *name,
				    int *ret)
{
	struct op_error *err = op_dir_open_file(folder->dir, folder->shown, name, O_RDWR | O_EXCL,
						&folder->owner, ret);

	return err && err->errnum == ENOSPC ? op_db_hint_at_room(err) : err;
}

static struct op_error *undo_file(const struct op_session_folder *folder, const char *name,
				  int errnum)
{
	unlinkat(folder->dir, name, 0);
	return failure(folder, name, errnum);
}

static struct op_error *begin_segment(struct op_log_writer *writer)
{
	struct op_log_header header = { OP_LOG_MAGIC, writer->session, 0, 0 };
	char name[OP_LOG_NAME_SIZE];
	_cleanup_close_ int fd = -1;
	struct op_error *err = NULL;

	op_log_name(name, writer->next_number);
	/* All segments from the first one in memory are taken to be there, until a spill. */
	if (writer->holds_back || writer->first_held) {
		fd = memfd_create(name, MFD_CLOEXEC);
		writer->first_held = writer->first_held ?: writer->next_number;
	} else {
		err = create_file(&writer->folder, name, &fd);
	}
	if (err)
		return err;
	if (fd < 0 || op_write_all(fd, &header, sizeof(header)) < 0)
		return undo_file(&writer->folder, name, errno);
	if (!op_array_push(&writer->log.files,
			   ((struct op_log_file){ writer->next_number, fd, op_now() })))
		return op_error_no_memory();
	op_take_fd(&fd);
	writer->next_number++;
	writer->size = sizeof(header);
	return NULL;
}

/* The samples are most of a write, so they are written where they lie. The rest goes before them.
 */
static void assemble(struct op_bytes *head, struct op_bytes records[OP_NR_LOG_TYPES])
{
	struct op_bytes *samples = &records[OP_LOG_SAMPLES];
	struct op_log_write_header header = {};

	op_bytes_add(head, &header, sizeof(header));
	for (int i = 1; i <= OP_NR_LOG_TYPES; i++) {
		int type = (OP_LOG_SAMPLES + i) % OP_NR_LOG_TYPES;
		struct op_bytes *record = &records[type];
		u64 word = (u64)record->count << OP_LOG_TYPE_BITS | type;

		op_bytes_add(record, &(u64){ 0 }, op_log_padded(record->count) - record->count);
		op_bytes_add(head, &word, record->count ? sizeof(word) : 0);
		op_bytes_add(head, record->items, record == samples ? 0 : record->count);
		head->no_memory |= record->no_memory;
	}
	if (head->no_memory)
		return;
	header.size = head->count - sizeof(header) + samples->count;
	header.checksum = op_log_checksum(header.size, head->items + sizeof(header),
					  head->count - sizeof(header));
	header.checksum = op_log_checksum(header.checksum, samples->items, samples->count);
	memcpy(head->items, &header, sizeof(header));
}

/* Returns an error number. While one sync is under way, the next has to wait for a later write. */
static int start_sync(struct op_log_writer *writer)
{
	const struct op_log_file *due = last_file(writer);
	int result = check_sync(writer, false);

	if (result == EINPROGRESS)
		writer->unsynced = writer->unsynced ?: due->number;
	if (result)
		return result == EINPROGRESS || result == EINVAL ? 0 : result;
	op_array_for_each(file, &writer->log.files)
		due = file->number == writer->unsynced ? file : due;
	writer->unsynced = due == last_file(writer) ? 0 : due->number + 1;
	writer->sync =
		(struct aiocb){ .aio_fildes = due->fd, .aio_sigevent.sigev_notify = SIGEV_NONE };
	/* A thread that waited for more work would keep a timer, which slows every interrupt. */
	aio_init(&(struct aioinit){ .aio_threads = 1, .aio_num = 1, .aio_idle_time = -1 });
	writer->is_syncing = aio_fsync(O_DSYNC, &writer->sync) == 0;
	return 0;
}

static struct op_error *write_records(struct op_log_writer *writer, const struct op_bytes *head,
				      const struct op_bytes *samples, bool syncs)
{
	const struct op_log_file *file = last_file(writer);
	char name[OP_LOG_NAME_SIZE];
	int errnum;

	if (head->no_memory)
		return op_error_no_memory();
	if (op_write_all(file->fd, head->items, head->count) < 0 ||
	    op_write_all(file->fd, samples->items, samples->count) < 0)
		errnum = errno;
	else
		errnum = syncs ? start_sync(writer) : 0;
	writer->size += head->count + samples->count;
	return errnum ? failure(&writer->folder, op_log_name(name, file->number), errnum) : NULL;
}

struct op_error *op_log_writer_append(struct op_log_writer *writer,
				      struct op_bytes records[OP_NR_LOG_TYPES],
				      const struct op_run *run)
{
	struct op_log_header header = { OP_LOG_MAGIC, writer->session, run->log_key, run->taken };
	struct op_error *err = writer->size ? NULL : begin_segment(writer);
	/* A run that has ended is about to be stored, which syncs too. */
	bool syncs = run->taken && !run->finished && !writer->first_held;
	struct op_bytes head = {};

	assemble(&head, records);
	err = err ?: write_records(writer, &head, &records[OP_LOG_SAMPLES], syncs);
	if (!err)
		writer->written +=
			head.count + records[OP_LOG_SAMPLES].count - records[OP_LOG_FILES].count;
	free(head.items);
	if (err && writer->log.files.count &&
	    pwrite(last_file(writer)->fd, &header, sizeof(header), 0) < 0)
		return op_error_hint(err,
				     "its last samples are missing, and are not counted as lost");
	return err;
}

static bool has_segment(const struct op_log_writer *writer, const struct op_log_file *file)
{
	char name[OP_LOG_NAME_SIZE];

	return op_log_writer_holds(writer, file) ||
		op_dir_leads_to(writer->folder.dir, op_log_name(name, file->number), file->fd);
}

bool op_log_writer_is_removed(const struct op_log_writer *writer)
{
	return !op_dir_leads_to(writer->folder.dir, OP_DB_FILE, writer->database) ||
		(writer->log.files.count && !has_segment(writer, last_file(writer)));
}

void op_log_writer_note_store(struct op_log_writer *writer)
{
	size_t kept = 0;

	if (op_log_writer_is_removed(writer))
		return;
	hold(writer, WAL_FILE, &writer->wal);
	op_array_for_each(file, &writer->log.files) {
		if (has_segment(writer, file) ||
		    (writer->is_syncing && writer->sync.aio_fildes == file->fd))
			writer->log.files.items[kept++] = *file;
		else
			close(file->fd);
	}
	writer->log.files.count = kept;
}

struct op_error *op_log_copy_file(const struct op_session_folder *folder, const char *name, int *fd)
{
	_cleanup_close_ int copy = -1;
	struct op_error *err = *fd < 0 ? NULL : create_file(folder, name, &copy);

	if (err || *fd < 0)
		return err;
	if (op_copy_file(*fd, copy) < 0)
		return undo_file(folder, name, errno);
	op_close_at(fd);
	*fd = op_take_fd(&copy);
	return NULL;
}

struct op_error *op_log_writer_move(struct op_log_writer *writer, int dir, const char *shown)
{
	struct op_session_folder *folder = &writer->folder;
	struct op_owner owner = folder->owner;
	char name[OP_LOG_NAME_SIZE];
	struct op_error *err;

	check_sync(writer, true);
	writer->holds_back = false;
	writer->first_held = writer->first_dropped = writer->end_of_dropped = 0;
	op_session_folder_release(folder);
	err = op_session_folder_take(folder, dir, shown, &owner);
	op_array_for_each(file, &writer->log.files)
		err = err ?: op_log_copy_file(folder, op_log_name(name, file->number), &file->fd);
	err = err ?: op_log_copy_file(folder, WAL_FILE, &writer->wal);
	return err ?: op_log_copy_file(folder, OP_DB_FILE, &writer->database);
}
