// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/locate.h"
#include "libdb/layout.h"
#include "libdb/reader.h"

#define SQLITE_MAGIC "SQLite format 3"
#define CURRENT_FILE "/samples/" OP_CURRENT "/" OP_DB_FILE

static bool has(const char *dir, const char *name, struct stat *status)
{
	_cleanup_free_ char *path = op_format("%s%s", dir, name);

	/* Reading it will then say what is wrong. */
	*status = (struct stat){};
	return path && (stat(path, status) == 0 || errno == EACCES);
}

bool op_is_session_path(const char *path)
{
	char magic[sizeof(SQLITE_MAGIC)];
	struct stat status;

	if (op_ends_with(path, ".db"))
		return true;
	if (stat(path, &status) < 0)
		return false;
	if (S_ISREG(status.st_mode))
		return op_read_file(path, magic, sizeof(magic)) > 0 && !strcmp(magic, SQLITE_MAGIC);
	return has(path, "/" OP_DB_FILE, &status) || has(path, "/samples", &status) ||
		op_legacy_is_session(path);
}

static const char *choose_dir(const char *archive, FILE *notices)
{
	struct stat local, system;
	const char *dir = !archive && has(OP_LOCAL_SESSION_DIR, "/samples", &local) ?
		OP_LOCAL_SESSION_DIR :
		OP_SYSTEM_SESSION_DIR;
	_cleanup_free_ char *absolute = op_absolute_path(dir);

	if (!notices)
		return dir;
	fputs("Using ", notices);
	op_print_text(notices, absolute ?: dir);
	fputs("/samples/ for samples directory.\n", notices);
	has(OP_LOCAL_SESSION_DIR, CURRENT_FILE, &local);
	has(OP_SYSTEM_SESSION_DIR, "/samples/" OP_CURRENT, &system);
	if (dir[0] != '/' && op_nanoseconds(system.st_mtim) > op_nanoseconds(local.st_mtim))
		fputs("A newer session is in " OP_SYSTEM_SESSION_DIR
		      "; to see that one, add --session-dir=" OP_SYSTEM_SESSION_DIR "\n",
		      notices);
	return dir;
}

static struct op_error *no_session(const char *path)
{
	struct op_error *err =
		op_error_verbatim("%s error: No sample file found: there is no session in %s",
				  program_invocation_short_name, path);
	_cleanup_free_ char *pattern = op_format("%.*s*/", (int)(op_base_name(path) - path), path);
	_cleanup_(globfree) glob_t others = {};

	if (pattern && op_ends_with(pattern, "/samples/*/"))
		glob(pattern, 0, NULL, &others);
	for (size_t i = 0; i < MIN(others.gl_pathc, 10); i++) {
		others.gl_pathv[i][strlen(others.gl_pathv[i]) - 1] = '\0';
		if (op_is_session_path(others.gl_pathv[i]))
			err = op_error_hint(err, "there is session:%s",
					    op_base_name(others.gl_pathv[i]));
	}
	return op_error_hint(
		err,
		"record one with 'sudo opcontrol --run -- COMMAND', or say where it is with --session-dir");
}

static struct op_error *read_path(const char *path, const struct op_legacy_abi *abi,
				  struct op_session *session)
{
	_cleanup_free_ char *inside = NULL;
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
		return op_db_read(path, session);
	if (has(path, "/" OP_DB_FILE, &status)) {
		inside = op_format("%s/" OP_DB_FILE, path);
		return inside ? op_db_read(inside, session) : op_error_no_memory();
	}
	if (op_legacy_is_session(path))
		return op_legacy_read(path, abi, session);
	if (!has(path, "/samples/" OP_CURRENT, &status))
		return no_session(path);
	inside = op_format("%s/samples/" OP_CURRENT, path);
	return inside ? read_path(inside, abi, session) : op_error_no_memory();
}

static bool is_wanted(const struct op_spec *spec, const op_words *sessions, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (sessions->items[i] == sessions->items[index])
			return false;
	}
	return !spec->values[OP_TAG_SESSION_EXCLUDE].count ||
		!op_spec_has_name(spec, OP_TAG_SESSION_EXCLUDE, sessions->items[index]);
}

struct op_error *op_sessions_read(const struct op_spec *spec, const char *session_dir,
				  const struct op_legacy_abi *abi, FILE *notices,
				  struct op_session *session)
{
	const op_words current = { (const char *[]){ OP_CURRENT }, 1, 1 };
	const op_words *sessions =
		spec->values[OP_TAG_SESSION].count ? &spec->values[OP_TAG_SESSION] : &current;
	const char *archive = op_spec_archive(spec);
	struct op_error *err = NULL;

	for (size_t i = 0; !err && i < sessions->count; i++) {
		const char *name = sessions->items[i];
		_cleanup_free_ char *path = NULL;

		if (!is_wanted(spec, sessions, i))
			continue;
		if (name[0] == '/' || name[0] == '.') {
			path = strdup(name);
		} else {
			session_dir = session_dir ?: choose_dir(archive, notices);
			path = op_format("%s%s%s/samples/%s", archive ?: "",
					 archive && session_dir[0] != '/' ? "/" : "", session_dir,
					 name);
		}
		err = path ? read_path(path, abi, session) : op_error_no_memory();
	}
	if (!err && !session->runs.count)
		return op_error_hint(
			op_error_verbatim(
				"error: no sample files found: profile specification too strict ?"),
			"no session is left, or it holds no run");
	return err;
}
