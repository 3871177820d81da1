// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/ioctl.h>

#include "daemon/unwind_tables.h"
#include "lib/base/file.h"
#include "lib/base/own_commands.h"
#include "lib/events/open.h"

#define TARGET_PATIENCE (10 * NSEC_PER_SEC)
#define OTHERS_PATIENCE (2 * NSEC_PER_SEC)
#define BUSY_TRIES 20
/* At twice this many files, the module starts its table of cookies afresh. */
#define MAX_FILES_AHEAD 1024

/* Its one row says that frame pointers are all there is to go by. */
static const struct {
	__u32 nr_rules, nr_rows;
	struct op_unwind_rule rule;
	__u32 offset;
	__u16 rule_number;
} no_entries = { .nr_rules = 1, .nr_rows = 1, .rule.base = OP_UNWIND_NO_ENTRY };

struct file {
	u64 key; /* its cookie */
	enum {
		ABSENT, /* the module announces it at its next sample */
		QUEUED,
		LOADED,
		CROWDED_OUT,
		GIVEN_UP,
	} state;
	const char *path; /* NULL until it has been sampled */
};

static struct file *file_of(const struct op_unwind_tables *tables, const struct op_job *job)
{
	return op_table_find(&tables->files, &(u64){ (uintptr_t)job->subject });
}

/* Returns 0 or an errno. With no @table, it takes the cookie's away. */
static int send_table(const struct op_unwind_tables *tables, u64 cookie,
		      const struct op_unwind_table *table)
{
	struct op_table_upload upload = { cookie, (uintptr_t)table,
					  table ? op_unwind_table_size(table) : 0 };

	return ioctl(tables->buffer, OP_IOC_UNWIND_TABLE, &upload) < 0 ? errno : 0;
}

static bool is_idle(const struct op_unwind_tables *tables, const struct file *file)
{
	return file->state == LOADED && !tables->is_in_use(tables->context, file->key);
}

static void await_next_sample(const struct op_unwind_tables *tables, struct file *file)
{
	ioctl(tables->buffer, OP_IOC_ANNOUNCE, &file->key);
	file->state = ABSENT;
}

static void evict_idle(struct op_unwind_tables *tables)
{
	for (u32 i = 0; i < tables->files.count; i++) {
		struct file *file = op_table_at(&tables->files, i);

		if (!is_idle(tables, file))
			continue;
		send_table(tables, file->key, NULL);
		await_next_sample(tables, file);
	}
}

void op_unwind_tables_try_again(struct op_unwind_tables *tables)
{
	bool has_idle = false;

	for (u32 i = 0; i < tables->files.count; i++)
		has_idle |= is_idle(tables, op_table_at(&tables->files, i));
	for (u32 i = 0; has_idle && i < tables->files.count; i++) {
		struct file *file = op_table_at(&tables->files, i);

		if (file->state == CROWDED_OUT)
			await_next_sample(tables, file);
	}
}

static void note_no_room(struct op_unwind_tables *tables, const char *path, int failure)
{
	_cleanup_free_ char *note =
		op_format("stacks through %s may be cut: its unwind table found no room; %s", path,
			  failure == ENOMEM ? "memory is short" : "raise --unwind-memory");

	if (note)
		op_recording_note(tables->recording, note);
}

static bool is_needed(void *context, const struct op_job *job)
{
	struct op_unwind_tables *tables = context;
	struct file *file = file_of(tables, job);

	if (!file->path && !tables->looks_ahead)
		file->state = ABSENT;
	return file->state == QUEUED;
}

/* Only a file that has been sampled takes the room of others. */
static struct op_error *finish(void *context, const struct op_job *job)
{
	_cleanup_free_ struct op_unwind_table *made = op_unwind_job_table(job);
	const struct op_unwind_table *table = made ?: (const void *)&no_entries;
	struct op_unwind_tables *tables = context;
	struct file *file = file_of(tables, job);
	int failure = send_table(tables, file->key, table);

	if (failure == ENOSPC && file->path) {
		evict_idle(tables);
		failure = send_table(tables, file->key, table);
	}
	if (!failure)
		file->state = LOADED;
	else if (!file->path)
		file->state = ABSENT;
	else
		file->state = failure == ENOSPC ? CROWDED_OUT : GIVEN_UP;
	if (file->path && (failure == ENOSPC || failure == E2BIG || failure == ENOMEM))
		note_no_room(tables, file->path, failure);
	return NULL;
}

struct op_error *op_unwind_tables_init(struct op_unwind_tables *tables)
{
	/* Stacks are cut until a table is there, so these jobs get their own urgent queue. */
	static const struct op_job_handlers handlers = { is_needed, finish, .is_urgent = true };

	tables->files = OP_TABLE(struct file);
	return op_job_queue_create(&handlers, tables, &tables->queue);
}

void op_unwind_tables_deinit(struct op_unwind_tables *tables)
{
	op_job_queue_destroy(tables->queue);
	op_table_clear(&tables->files);
}

void op_unwind_tables_turn_on(struct op_unwind_tables *tables)
{
	_cleanup_free_ struct op_unwind_table *vdso = NULL;

	if (tables->is_on)
		return;
	tables->is_on = true;
	vdso = op_unwind_table_of_vdso();
	send_table(tables, OP_COOKIE_VDSO, vdso);
	/* These were sampled while stacks were off. */
	for (u32 i = 0; i < tables->files.count; i++)
		ioctl(tables->buffer, OP_IOC_ANNOUNCE, op_table_at(&tables->files, i));
}

static struct op_error *request(struct op_unwind_tables *tables, u64 cookie,
				const struct op_image_row *version, int fd)
{
	struct file *file = op_table_get(&tables->files, &cookie);

	if (!file)
		return op_error_no_memory();
	file->path = version->path ?: file->path;
	if (!tables->is_on || file->state != ABSENT || fd < 0)
		return NULL;
	file->state = QUEUED;
	return op_unwind_job_add(tables->queue, (void *)(uintptr_t)cookie, version, fd);
}

struct op_error *op_unwind_tables_request(struct op_unwind_tables *tables,
					  const struct op_image_query *query)
{
	struct op_image_row version = {
		.path = op_strings_add(&tables->recording->images.strings, query->path),
		.size = (s64)query->size,
		.mtime_ns = query->mtime_ns,
	};

	if (query->flags & OP_IMAGE_NO_CODE)
		return NULL;
	return request(tables, query->cookie, &version, query->fd);
}

/* A process is busy for a moment with each change of its mappings. */
static bool next_file(const struct op_unwind_tables *tables, struct op_mapped_file_query *query)
{
	for (int tries = 0; tries < BUSY_TRIES; tries++) {
		if (ioctl(tables->buffer, OP_IOC_MAPPED_FILE, query) == 0)
			return true;
		if (errno != EBUSY)
			break;
		usleep(1000);
	}
	return false;
}

static bool is_own_process(pid_t pid)
{
	char path[32], command[32];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	return op_read_line(path, command, sizeof(command)) > 0 && op_is_own_command(command);
}

/*
 * The newest processes come first, as the user has most likely started them for this profile.
 *
 * Our own libraries are large and hardly run, so they wait for a sample. That leaves our programs,
 * which come first in their processes, and the single pages that stand for the command's files.
 */
static struct op_error *look_ahead(struct op_unwind_tables *tables, const op_ids *pids,
				   s64 patience)
{
	u32 max_files = tables->files.count + MAX_FILES_AHEAD;
	s64 deadline = op_now() + patience;
	struct op_error *err = NULL;

	for (size_t i = pids->count; i--;) {
		struct op_mapped_file_query query = { .pid = pids->items[i] };
		bool is_own = is_own_process(pids->items[i]), is_program = true;

		while (!err && tables->files.count < max_files && op_now() < deadline &&
		       next_file(tables, &query)) {
			_cleanup_close_ int fd = query.fd;
			struct op_image_row version = { .size = (s64)query.size,
							.mtime_ns = query.mtime_ns };

			if (!is_own || is_program || query.pages == 1)
				err = request(tables, query.cookie, &version, fd);
			is_program = false;
		}
	}
	return err ?: op_job_queue_wait(tables->queue, deadline - op_now());
}

struct op_error *op_unwind_tables_prepare(struct op_unwind_tables *tables, pid_t target,
					  bool others_too)
{
	op_ids all = {};
	struct op_error *err;

	if (!tables->is_on)
		return NULL;
	tables->looks_ahead = true;
	err = look_ahead(tables, &(op_ids){ .items = &target, .count = 1 }, TARGET_PATIENCE);
	if (!err && others_too)
		err = op_list_processes(&all) ?: look_ahead(tables, &all, OTHERS_PATIENCE);
	tables->looks_ahead = false;
	free(all.items);
	return err;
}
