// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "libdb/layout.h"
#include "libdb/reader.h"

struct op_error *op_layout_init(struct op_layout *layout, const char *path, bool personal)
{
	struct op_owner creator = { geteuid(), getegid() };
	struct op_error *err;

	*layout = (struct op_layout){ .top = -1, .samples = -1, .owner = op_invoking_user() };
	if (personal)
		creator = layout->owner;
	layout->samples_path = op_format("%s/samples", path);
	if (!layout->samples_path)
		return op_error_no_memory();
	err = op_dir_open(path, &creator, &layout->top);
	if (!err)
		err = op_dir_open_child(layout->top, path, "samples", 0755, &creator,
					&layout->samples);
	if (err)
		op_layout_deinit(layout);
	return err;
}

void op_layout_deinit(struct op_layout *layout)
{
	op_close_at(&layout->top);
	op_close_at(&layout->samples);
	free(layout->samples_path);
	layout->samples_path = NULL;
}

struct op_error *op_layout_open_log(struct op_layout *layout, int *ret)
{
	return op_dir_open_file(layout->samples, layout->samples_path, OP_LOG_FILE,
				O_WRONLY | O_APPEND, &layout->owner, ret);
}

/* Opens the folder of a session that we can read. The caller frees *@shown in any case. */
static struct op_error *open_session(struct op_layout *layout, const char *name, int *dir,
				     char **shown)
{
	struct op_error *err;

	*shown = op_format("%s/%s", layout->samples_path, name);
	if (!*shown)
		return op_error_no_memory();
	err = op_dir_open_child(layout->samples, layout->samples_path, name, 0700, &layout->owner,
				dir);
	return err ?: op_db_check(*dir, *shown);
}

struct op_error *op_layout_open_current(struct op_layout *layout, struct op_db_writer **ret)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;
	struct op_error *err = open_session(layout, OP_CURRENT, &dir, &shown);

	if (err)
		return err;
	if (op_dir_has(dir, "{root}") || op_dir_has(dir, "{kern}"))
		return op_error_hint(
			op_error_new("%s holds samples in the old format", shown),
			"keep them with 'opcontrol --save=NAME', or drop them with 'opcontrol --reset'");
	/* Another administrator may have begun this session. */
	if (fchown(dir, layout->owner.uid, layout->owner.gid) == 0)
		fchmod(dir, 0700);
	return op_db_writer_create(dir, shown, &layout->owner, ret);
}

static struct op_error *check_idle(struct op_layout *layout, const char *name)
{
	_cleanup_close_ int dir =
		openat(layout->samples, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (dir < 0 || flock(dir, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return NULL;
	return op_error_hint(
		op_error_new("a recorder is writing to %s/%s", layout->samples_path, name),
		"end it, or choose another --session-dir");
}

static struct op_error *check_readable(struct op_layout *layout, const char *name)
{
	_cleanup_free_ char *shown = NULL;
	_cleanup_close_ int dir = -1;

	return op_dir_has(layout->samples, name) ? open_session(layout, name, &dir, &shown) : NULL;
}

static struct op_error *rename_current(struct op_layout *layout, const char *name)
{
	if (renameat(layout->samples, OP_CURRENT, layout->samples, name) < 0 && errno != ENOENT)
		return op_error_os(errno, "cannot rename %s/" OP_CURRENT " to %s",
				   layout->samples_path, name);
	return NULL;
}

struct op_error *op_layout_rotate(struct op_layout *layout)
{
	struct op_error *err;

	if (!op_dir_has(layout->samples, OP_CURRENT))
		return NULL;
	err = check_idle(layout, OP_CURRENT) ?: check_readable(layout, OP_PREVIOUS);
	err = err ?: op_dir_remove(layout->samples, layout->samples_path, OP_PREVIOUS);
	return err ?: rename_current(layout, OP_PREVIOUS);
}

struct op_error *op_layout_reset(struct op_layout *layout)
{
	return check_idle(layout, OP_CURRENT) ?:
		op_dir_remove(layout->samples, layout->samples_path, OP_CURRENT);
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

struct op_error *op_layout_check_name(struct op_layout *layout, const char *name)
{
	struct op_error *err = op_session_name_check(name);

	if (!err && op_dir_has(layout->samples, name))
		return op_error_verbatim("session %s/%s already exists", layout->samples_path,
					 name);
	return err;
}

static struct op_error *copy_in(struct op_layout *layout, const char *name, int from, bool ends_run)
{
	_cleanup_close_ int dir = -1, to = -1;
	_cleanup_free_ char *shown = NULL;
	struct op_db_writer *writer = NULL;
	struct op_error *err = open_session(layout, name, &dir, &shown);

	err = err ?: op_dir_open_file(dir, shown, OP_DB_FILE, O_WRONLY, &layout->owner, &to);
	if (!err && op_copy_file(from, to) < 0)
		err = op_error_os(errno, "cannot write %s", shown);
	op_close_at(&to);
	if (!err && ends_run) {
		err = op_db_writer_create(dir, shown, &layout->owner, &writer);
		err = err ?: op_db_end_last_run(writer) ?: op_db_writer_finish(writer);
	}
	op_db_writer_destroy(writer);
	return err ?
		op_error_first(err, op_dir_remove(layout->samples, layout->samples_path, name)) :
		NULL;
}

struct op_error *op_layout_add(struct op_layout *layout, const char *name, int snapshot)
{
	return op_layout_check_name(layout, name) ?: copy_in(layout, name, snapshot, true);
}

struct op_error *op_layout_copy(struct op_layout *layout, const char *name)
{
	_cleanup_close_ int from_dir = -1, from = -1;
	_cleanup_free_ char *from_shown = NULL;
	struct op_error *err = op_layout_check_name(layout, name) ?: check_idle(layout, OP_CURRENT);

	err = err ?: open_session(layout, OP_CURRENT, &from_dir, &from_shown);
	err = err ?:
		op_dir_open_file(from_dir, from_shown, OP_DB_FILE, O_RDONLY, &layout->owner, &from);
	if (err)
		return err;
	err = copy_in(layout, name, from, false);
	return err ? op_error_hint(err, "the session is in %s", from_shown) : NULL;
}

struct op_error *op_layout_save(struct op_layout *layout, const char *name)
{
	struct op_error *err = op_layout_check_name(layout, name) ?: check_idle(layout, OP_CURRENT);

	return err ?: rename_current(layout, name);
}
