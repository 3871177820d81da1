// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/temporary.h"
#include "lib/base/text.h"
#include "lib/import/import.h"
#include "lib/profile/load.h"
#include "lib/profile/protect.h"
#include "lib/profile/query.h"
#include "lib/profile/save.h"
#include "lib/symbols/debug_file.h"
#include "libdb/session_dir.h"
#include "tools/oparchive/archive.h"
#include "tools/oparchive/copy.h"

#define SAMPLES_DIR OP_SYSTEM_SESSION_DIR "/samples/"

char *op_archive_place_by_id(const char *build_id, const char *suffix)
{
	return op_format(OP_DEBUG_ROOT "/.build-id/%.2s/%s%s", build_id, build_id + 2, suffix);
}

static _printf_(1, 2) void say(const char *format, ...)
{
	_cleanup_free_ char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = op_vformat(format, arguments);
	va_end(arguments);
	op_print_text(stderr, line ?: format);
	fputc('\n', stderr);
}

/* Makes the folders above @path, unless a link among them leads out of the archive. */
static struct op_error *prepare(const struct op_archive *archive, const char *path)
{
	_cleanup_free_ char *top = op_format("%s/", archive->dir),
			    *parent = strndup(path, op_base_name(path) - path);
	struct op_error *err = top && parent ? op_dir_make_parents(top) : op_error_no_memory();

	if (!err && !op_path_is_inside(top, parent))
		return op_error_hint(op_error_new("a link leads %s out of the archive", path),
				     "remove the link, or choose a new --output-directory");
	return err ?: op_dir_make_parents(path);
}

static bool exists(const char *path)
{
	return op_dir_has(AT_FDCWD, path);
}

/* A binary goes where its build ID leads, so that the sessions that ran it still find it. */
static char *spare_path(const struct op_archive *archive, const char *path)
{
	_cleanup_elf_ struct op_elf file = {};
	char *spare = NULL;

	if (op_elf_open(&file, path) && strlen(file.build_id.hex) > 2) {
		_cleanup_free_ char *place = op_archive_place_by_id(file.build_id.hex, "");

		spare = place ? op_path_below(archive->dir, place) : NULL;
	} else {
		spare = strdup(path);
	}
	for (unsigned int number = 1; spare && exists(spare); number++) {
		free(spare);
		spare = op_format("%s.%u", path, number);
	}
	return spare;
}

static struct op_error *move(const char *from, const char *to)
{
	return rename(from, to) < 0 ? op_error_os(errno, "cannot rename %s to %s", from, to) : NULL;
}

static struct op_error *set_aside(const struct op_archive *archive, const char *path)
{
	_cleanup_free_ char *spare = spare_path(archive, path);
	struct op_error *err =
		spare ? prepare(archive, spare) ?: move(path, spare) : op_error_no_memory();

	if (!err)
		say("Kept the earlier %s as %s", path, spare);
	return err;
}

/* Makes the temporary folder *@stage, and gives a path in it. The caller frees both in any case. */
static struct op_error *make_stage(const char *to, char **stage, char **staged)
{
	*stage = op_temporary_dir(to);
	*staged = *stage ? op_format("%s/copy", *stage) : NULL;
	return *staged ? NULL : op_error_os(errno, "cannot write %s", to);
}

static struct op_error *check_file_place(const struct op_archive *archive, const char *to)
{
	_cleanup_free_ char *samples = op_path_below(archive->dir, SAMPLES_DIR);
	struct stat status;

	if (!samples)
		return op_error_no_memory();
	if (op_starts_with(to, samples) || op_path_is_inside(samples, to) ||
	    (lstat(to, &status) == 0 && S_ISDIR(status.st_mode)))
		return op_error_hint(
			op_error_new(
				"%s is a folder or lies among the sessions, so no file goes there",
				to),
			"leave that image out with image-exclude:, or choose a new --output-directory");
	return op_protect_sessions(to) ?: op_protect_inputs(archive->profile, to);
}

static struct op_error *put_file(const struct op_archive *archive, const char *from, const char *to)
{
	_cleanup_temporary_ char *stage = NULL;
	_cleanup_free_ char *staged = NULL;
	struct op_error *err = check_file_place(archive, to) ?: prepare(archive, to);

	err = err ?: make_stage(to, &stage, &staged) ?: op_copy_with_time(from, staged);
	if (!err && exists(to) && !op_copy_is_equal(staged, to))
		err = set_aside(archive, to);
	return err ?: move(staged, to);
}

struct op_error *op_archive_add_file(struct op_archive *archive, const char *from, char *place)
{
	_cleanup_free_ char *to = place ? op_path_below(archive->dir ?: "", place) : NULL;
	struct op_error *err;

	free(place);
	if (!to)
		return op_error_no_memory();
	if (!archive->dir)
		return op_copy_list(from);
	err = op_is_same_file(from, to) ? NULL : put_file(archive, from, to);
	if (!err)
		say("Included %s", from);
	return err;
}

/* Cuts @real_path down to a name that "session:" takes for a name, and not for a path or a list. */
static const char *session_name(char *real_path)
{
	char *name;

	if (op_ends_with(real_path, "/" OP_DB_FILE))
		*strrchr(real_path, '/') = '\0';
	while (op_ends_with(real_path, ".db"))
		*strrchr(real_path, '.') = '\0';
	name = (char *)op_base_name(real_path);
	name += strspn(name, ".");
	for (char *comma = name; (comma = strchr(comma, ','));)
		*comma = '_';
	return name[0] ? name : OP_CURRENT;
}

static const char *session_place(const struct op_archive *archive, const char *name)
{
	return op_strings_format(&archive->profile->session.strings, "%s" SAMPLES_DIR "%s",
				 archive->dir, name);
}

/* Whether the session at @place is one that this run reads, or has added. */
static bool is_in_use(const struct op_archive *archive, const char *place)
{
	_cleanup_free_ char *file = op_format("%s/" OP_DB_FILE, place);

	return !file || op_file_set_holds(&archive->profile->inputs, file);
}

/* Sessions of several machines are often all called "current". The later ones get a number. */
static struct op_error *put_session(struct op_archive *archive, const char *staged,
				    const char **place)
{
	const char *wanted = *place;
	bool needs_number = is_in_use(archive, wanted);

	while (exists(*place) && !op_copy_is_equal(staged, *place)) {
		if (!needs_number)
			return set_aside(archive, *place) ?: move(staged, *place);
		*place = op_strings_format(&archive->profile->session.strings, "%s.%u", wanted,
					   ++archive->renamed_sessions);
		if (!*place)
			return op_error_no_memory();
	}
	return exists(*place) ? NULL : move(staged, *place);
}

/* As a session, perf.data keeps the names that only this machine can give it. */
static struct op_error *convert(const struct op_archive *archive, const char *path, const char *to)
{
	_cleanup_(op_query_deinit) struct op_query query = {
		.search = archive->profile->query->search, OP_QUERY_TO_SAVE
	};
	_cleanup_(op_profile_deinit) struct op_profile whole = {};
	struct op_error *err =
		op_spec_add_session(&query.spec, path) ?: op_profile_init(&whole, &query);

	if (!err && mkdir(to, 0700) < 0)
		return op_error_os(errno, "cannot make %s", to);
	return err ?: op_profile_save(&whole, to);
}

static struct op_error *copy_session_in(struct op_archive *archive, const char *path,
					const char **place)
{
	_cleanup_free_ char *staged = NULL, *samples = op_path_below(archive->dir, SAMPLES_DIR);
	_cleanup_temporary_ char *stage = NULL;
	struct op_error *err =
		samples ? op_protect_inputs(archive->profile, samples) : op_error_no_memory();
	struct stat status;

	err = err ?: prepare(archive, *place);
	err = err ?: make_stage(*place, &stage, &staged);
	if (!staged)
		return err;
	err = op_import_can_read(path) ? convert(archive, path, staged) :
					 op_copy_session(path, staged);
	/* The link that op_archive_finish() once made gives way to a session of that name. */
	if (!err && lstat(*place, &status) == 0 && S_ISLNK(status.st_mode) && unlink(*place) < 0)
		err = op_error_os(errno, "cannot remove the link %s", *place);
	return err ?: put_session(archive, staged, place);
}

struct op_error *op_archive_add_session(struct op_archive *archive, const char *path)
{
	_cleanup_free_ char *real_path = realpath(path, NULL);
	struct op_error *err = NULL;
	const char *place;

	if (op_import_is_pipe(path) || !strcmp(path, OP_STANDARD_INPUT))
		return op_error_hint(op_error_new("a pipe cannot be archived"),
				     "make a session of it first, with opimport");
	if (!real_path)
		return op_error_os(errno, "cannot read %s", path);
	if (!archive->dir)
		return op_copy_list(path);
	place = session_place(archive, session_name(real_path));
	if (!place)
		return op_error_no_memory();
	if (!op_path_is_inside(place, path))
		err = copy_session_in(archive, path, &place);
	if (err)
		return err;
	op_profile_add_input(archive->profile, place);
	archive->sessions++;
	archive->last_name = op_base_name(place);
	say("Included %s as session:%s", path, archive->last_name);
	return NULL;
}

struct op_error *op_archive_finish(const struct op_archive *archive)
{
	const char *link = archive->sessions == 1 ? session_place(archive, OP_CURRENT) : "";

	if (!link)
		return op_error_no_memory();
	if (link[0] && symlink(archive->last_name, link) < 0 && errno != EEXIST)
		return op_error_os(errno, "cannot make %s", link);
	return NULL;
}
