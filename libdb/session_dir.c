// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "libdb/incidents.h"
#include "libdb/log_ring.h"
#include "libdb/reader.h"
#include "libdb/session_dir.h"

/* No session can be saved under a name that begins with a dot. */
#define DRAFT ".draft"
#define DROPPED ".dropped"

/* Opens the two folders by their path, and replaces the descriptors only if both are there. */
static struct op_error *open_folders(struct op_session_dir *session_dir, const char *path)
{
	_cleanup_close_ int top = -1, samples = -1;
	struct op_error *err = op_dir_open(path, &session_dir->creator, &top);

	err = err ?: op_dir_open_child(top, path, "samples", 0755, &session_dir->creator, &samples);
	if (err)
		return err;
	op_close_at(&session_dir->top);
	op_close_at(&session_dir->samples);
	session_dir->top = op_take_fd(&top);
	session_dir->samples = op_take_fd(&samples);
	return NULL;
}

struct op_error *op_session_dir_init(struct op_session_dir *session_dir, const char *path,
				     bool personal)
{
	struct op_owner owner = op_invoking_user();
	struct op_error *err;

	*session_dir = (struct op_session_dir){
		.top = -1,
		.samples = -1,
		.absolute_path = op_absolute_path(path),
		.samples_path = op_format("%s/samples", path),
		.owner = owner,
		.creator = personal ? owner : (struct op_owner){ geteuid(), getegid() },
	};
	err = session_dir->absolute_path && session_dir->samples_path ?
		open_folders(session_dir, path) :
		op_error_no_memory();
	if (err)
		op_session_dir_deinit(session_dir);
	return err;
}

void op_session_dir_deinit(struct op_session_dir *session_dir)
{
	op_close_at(&session_dir->top);
	op_close_at(&session_dir->samples);
	free(session_dir->absolute_path);
	free(session_dir->samples_path);
	session_dir->absolute_path = NULL;
	session_dir->samples_path = NULL;
}

struct op_error *op_session_dir_open_log(struct op_session_dir *session_dir, int *ret)
{
	return op_dir_open_file(session_dir->samples, session_dir->samples_path, OP_LOG_FILE,
				O_WRONLY | O_APPEND, &session_dir->owner, ret);
}

/* Opens the folder of a session that we can read. The caller frees *@shown in any case. */
static struct op_error *open_session(struct op_session_dir *session_dir, const char *name, int *dir,
				     char **shown)
{
	struct op_error *err;

	*shown = op_format("%s/%s", session_dir->samples_path, name);
	if (!*shown)
		return op_error_no_memory();
	err = op_dir_open_child(session_dir->samples, session_dir->samples_path, name, 0700,
				&session_dir->owner, dir);
	return err ?: op_db_check(*dir, *shown);
}

/* Removes a new session that could not be made whole, and returns @reason. */
static struct op_error *undo_session(struct op_session_dir *session_dir, const char *name,
				     struct op_error *reason)
{
	return op_error_first(reason,
			      op_dir_remove(session_dir->samples, session_dir->samples_path, name));
}

struct op_error *op_session_dir_open(struct op_session_dir *session_dir, const char *name,
				     struct op_log_writer **ret)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;
	struct op_error *err = open_session(session_dir, name, &dir, &shown);

	if (err)
		return err;
	if (op_dir_has(dir, "{root}") || op_dir_has(dir, "{kern}"))
		return op_error_hint(
			op_error_new("%s holds samples in the old format", shown),
			"keep them with 'opcontrol --save=NAME', or drop them with 'opcontrol --reset'");
	/* Another administrator may have begun this session. */
	if (fchown(dir, session_dir->owner.uid, session_dir->owner.gid) == 0)
		fchmod(dir, 0700);
	return op_log_writer_create(dir, shown, &session_dir->owner, ret);
}

static struct op_error *check_idle(struct op_session_dir *session_dir, const char *name)
{
	_cleanup_close_ int dir =
		openat(session_dir->samples, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (dir < 0 || flock(dir, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return NULL;
	return op_error_hint(
		op_error_new("a recorder is writing to %s/%s", session_dir->samples_path, name),
		"end it, or choose another --session-dir");
}

static struct op_error *check_readable(struct op_session_dir *session_dir, const char *name)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;

	return op_dir_has(session_dir->samples, name) ?
		open_session(session_dir, name, &dir, &shown) :
		NULL;
}

static struct op_error *rename_session(struct op_session_dir *session_dir, const char *from,
				       const char *to)
{
	if (renameat(session_dir->samples, from, session_dir->samples, to) < 0)
		return op_error_os(errno, "cannot rename %s/%s to %s", session_dir->samples_path,
				   from, to);
	return NULL;
}

struct op_error *op_session_dir_check_rotation(struct op_session_dir *session_dir)
{
	struct op_error *err;

	if (!op_dir_has(session_dir->samples, OP_CURRENT))
		return NULL;
	err = check_idle(session_dir, OP_CURRENT) ?: check_readable(session_dir, OP_PREVIOUS);
	if (!err && faccessat(session_dir->samples, OP_PREVIOUS, W_OK, AT_EACCESS) < 0 &&
	    errno != ENOENT)
		return op_error_hint(op_error_os(errno, "cannot remove %s/" OP_PREVIOUS,
						 session_dir->samples_path),
				     "move it away, or choose another --session-dir");
	return err;
}

struct op_error *op_session_dir_drop_draft(struct op_session_dir *session_dir)
{
	return check_idle(session_dir, DRAFT) ?:
		op_dir_remove(session_dir->samples, session_dir->samples_path, DRAFT);
}

struct op_error *op_session_dir_open_draft(struct op_session_dir *session_dir,
					   struct op_log_writer **ret)
{
	/* Messages call the draft by the name that it will have for most of its life. */
	_cleanup_free_ char *shown = op_format("%s/" OP_CURRENT, session_dir->samples_path);
	_cleanup_close_ int dir = -1;
	struct op_error *err =
		shown ? op_session_dir_drop_draft(session_dir) : op_error_no_memory();

	err = err ?:
		    op_dir_open_child(session_dir->samples, session_dir->samples_path, DRAFT, 0700,
				      &session_dir->owner, &dir);
	if (err)
		return err;
	err = op_log_writer_create(dir, shown, &session_dir->owner, ret);
	return err ? op_error_first(err, op_session_dir_drop_draft(session_dir)) : NULL;
}

/*
 * The draft takes @name first, and then changes places with "current". So a report always finds
 * that session, and a crash never leaves its samples under the name of a draft.
 */
static struct op_error *replace_current(struct op_session_dir *session_dir, const char *name)
{
	int samples = session_dir->samples;
	struct op_error *err = rename_session(session_dir, DRAFT, name);

	if (err || renameat2(samples, name, samples, OP_CURRENT, RENAME_EXCHANGE) == 0)
		return err;
	/* NFS and 9p cannot exchange two names. */
	err = rename_session(session_dir, name, DRAFT);
	err = err ?: rename_session(session_dir, OP_CURRENT, name);
	return err ?: rename_session(session_dir, DRAFT, OP_CURRENT);
}

struct op_error *op_session_dir_adopt_draft(struct op_session_dir *session_dir, const char *name)
{
	const char *old = name ?: DROPPED;
	struct op_error *err;

	if (!op_dir_has(session_dir->samples, OP_CURRENT))
		return rename_session(session_dir, DRAFT, OP_CURRENT);
	err = check_idle(session_dir, OP_CURRENT);
	if (!err && (!name || !strcmp(name, OP_PREVIOUS)))
		err = op_dir_remove(session_dir->samples, session_dir->samples_path, old);
	err = err ?: replace_current(session_dir, old);
	/* The draft has been adopted by now. What stays of the old session goes the next time. */
	if (!err && !name)
		op_error_destroy(
			op_dir_remove(session_dir->samples, session_dir->samples_path, old));
	return err;
}

static void find_free_name(struct op_session_dir *session_dir, const char *stem,
			   char name[OP_NUMBERED_NAME_SIZE])
{
	unsigned int number = 1;

	do
		snprintf(name, OP_NUMBERED_NAME_SIZE, "%s-%u", stem, number++);
	while (op_dir_has(session_dir->samples, name));
}

static struct op_error *move_writer(struct op_session_dir *session_dir,
				    struct op_log_writer *writer, const char *name)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;
	struct op_error *err = open_session(session_dir, name, &dir, &shown);

	err = err ?: op_log_writer_move(writer, dir, shown);
	return err ? undo_session(session_dir, name, err) : NULL;
}

struct op_error *op_session_dir_restore(struct op_session_dir *session_dir,
					struct op_log_writer *writer, struct op_error **displaced)
{
	char name[OP_NUMBERED_NAME_SIZE] = OP_CURRENT;
	struct op_error *err = open_folders(session_dir, session_dir->absolute_path);
	bool is_taken = !err && op_dir_has(session_dir->samples, OP_CURRENT);

	if (is_taken)
		find_free_name(session_dir, "rescued", name);
	err = err ?: move_writer(session_dir, writer, name);
	if (err)
		return op_error_hint(err, "%s/" OP_CURRENT " was removed, so its samples are lost",
				     session_dir->samples_path);
	if (is_taken)
		*displaced = op_error_hint(
			op_error_new("a file of %s/" OP_CURRENT
				     " was removed or replaced, so the recording has ended",
				     session_dir->samples_path),
			"a copy has its samples: opreport session:%s", name);
	return NULL;
}

struct op_error *op_session_dir_take(struct op_session_dir *session_dir, const char *name,
				     struct op_session_folder *ret)
{
	_cleanup_free_ char *shown = op_format("%s/%s", session_dir->samples_path, name);
	_cleanup_close_ int dir = -1;
	struct op_error *err = shown ?
		op_dir_open_child(session_dir->samples, session_dir->samples_path, name, 0, NULL,
				  &dir) :
		op_error_no_memory();

	*ret = (struct op_session_folder){ .dir = -1 };
	return err ?: op_session_folder_take(ret, dir, shown, &session_dir->owner);
}

bool op_session_dir_is_current(const struct op_session_dir *session_dir,
			       const struct op_session_folder *folder)
{
	return op_dir_leads_to(session_dir->samples, OP_CURRENT, folder->dir);
}

static struct op_error *finish_session(struct op_session_dir *session_dir, const char *name,
				       enum op_store_moment moment)
{
	_cleanup_(op_session_folder_release) struct op_session_folder folder;
	struct op_store store = { .moment = moment };
	struct op_error *err =
		op_session_dir_take(session_dir, name, &folder) ?: op_store_log(&folder, &store);

	op_error_destroy(store.trouble);
	return err;
}

struct op_error *op_session_dir_recover(struct op_session_dir *session_dir)
{
	_cleanup_close_ int dir = openat(session_dir->samples, OP_CURRENT,
					 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_(op_log_close) struct op_log log = {};

	if (dir >= 0)
		op_error_destroy(op_log_open(&log, dir, OP_DB_FILE));
	return log.files.count ? finish_session(session_dir, OP_CURRENT, OP_STORE_LAST) : NULL;
}

struct op_error *op_session_dir_reset(struct op_session_dir *session_dir)
{
	return check_idle(session_dir, OP_CURRENT) ?:
		op_dir_remove(session_dir->samples, session_dir->samples_path, OP_CURRENT);
}

struct op_error *op_session_name_check(const char *name)
{
	if (strchr(name, '/'))
		return op_error_verbatim("Argument for --save, %s, cannot change directory.", name);
	if (!name[0] || name[0] == '.' || strlen(name) > NAME_MAX || !strcmp(name, OP_CURRENT))
		return op_error_hint(op_error_new("a session cannot be saved as '%s'", name),
				     "choose another name");
	return NULL;
}

struct op_error *op_session_dir_check_name(struct op_session_dir *session_dir, const char *name)
{
	struct op_error *err = op_session_name_check(name);

	if (!err && op_dir_has(session_dir->samples, name))
		return op_error_verbatim("session %s/%s already exists", session_dir->samples_path,
					 name);
	return err;
}

/* Makes the folder of a new session, and its empty file. */
static struct op_error *create_session(struct op_session_dir *session_dir, const char *name,
				       int *dir, char **shown, int *file)
{
	struct op_error *err = open_session(session_dir, name, dir, shown);

	return err ?:
		     op_dir_open_file(*dir, *shown, OP_DB_FILE, O_WRONLY, &session_dir->owner, file);
}

struct op_error *op_session_dir_add(struct op_session_dir *session_dir, const char *name,
				    int snapshot)
{
	_cleanup_close_ int dir = -1, file = -1;
	_cleanup_free_ char *shown = NULL;
	struct op_error *err = op_session_dir_check_name(session_dir, name);

	if (err)
		return err;
	err = create_session(session_dir, name, &dir, &shown, &file);
	if (!err && op_copy_file(snapshot, file) < 0)
		err = op_error_os(errno, "cannot write %s", shown);
	op_close_at(&file);
	err = err ?: finish_session(session_dir, name, OP_STORE_SNAPSHOT);
	return err ? undo_session(session_dir, name, err) : NULL;
}

struct op_error *op_session_dir_add_window(struct op_session_dir *session_dir, const char *name,
					   const struct op_log_writer *writer,
					   struct op_session_folder *ret)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;
	struct op_error *err = op_session_dir_check_name(session_dir, name);

	*ret = (struct op_session_folder){ .dir = -1 };
	if (err)
		return err;
	err = open_session(session_dir, name, &dir, &shown);
	err = err ?: op_session_folder_take(ret, dir, shown, &session_dir->owner);
	err = err ?: op_log_ring_share(writer, ret);
	return err ? undo_session(session_dir, name, err) : NULL;
}

/* SQLite does the copying, as a reader may have kept a part of the session in the WAL. */
struct op_error *op_session_dir_copy(struct op_session_dir *session_dir, const char *name)
{
	_cleanup_close_ int from = -1, to = -1, file = -1;
	_cleanup_free_ char *from_shown = NULL, *to_shown = NULL;
	struct op_error *err =
		op_session_dir_check_name(session_dir, name) ?: check_idle(session_dir, OP_CURRENT);

	err = err ?: open_session(session_dir, OP_CURRENT, &from, &from_shown);
	if (err)
		return err;
	err = create_session(session_dir, name, &to, &to_shown, &file);
	op_close_at(&file);
	err = err ?: op_db_copy_between(from, from_shown, to, to_shown);
	return err ? op_error_hint(undo_session(session_dir, name, err), "the session is in %s",
				   from_shown) :
		     NULL;
}

struct op_error *op_session_dir_save(struct op_session_dir *session_dir, const char *name)
{
	struct op_error *err =
		op_session_dir_check_name(session_dir, name) ?: check_idle(session_dir, OP_CURRENT);

	if (err || !op_dir_has(session_dir->samples, OP_CURRENT))
		return err;
	/* If this fails, the log moves with its folder. */
	op_error_destroy(op_session_dir_recover(session_dir));
	return rename_session(session_dir, OP_CURRENT, name);
}

struct op_error *op_session_dir_set_run_aside(struct op_session_dir *session_dir,
					      bool is_for_flight, char name[OP_NUMBERED_NAME_SIZE])
{
	_cleanup_close_ int dir = openat(session_dir->samples, OP_CURRENT,
					 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct op_error *err = op_session_dir_recover(session_dir);

	name[0] = '\0';
	if (err || dir < 0)
		return err;
	if (op_db_last_run_has(dir, "keep_ns AND NOT finished"))
		op_incidents_next_name(session_dir->samples, name, OP_NUMBERED_NAME_SIZE);
	else if (op_db_last_run_has(dir, "command <> ''") ||
		 (is_for_flight && !op_db_last_run_has(dir, "keep_ns")))
		find_free_name(session_dir, "run", name);
	else
		return NULL;
	return op_session_dir_save(session_dir, name);
}
