// SPDX-License-Identifier: GPL-2.0-or-later
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/import/import.h"
#include "lib/legacy/session.h"
#include "lib/profile/locate.h"
#include "lib/profile/session_path.h"
#include "libdb/incidents.h"
#include "libdb/reader.h"
#include "libdb/session_dir.h"

#define CURRENT_FILE "/samples/" OP_CURRENT "/" OP_DB_FILE

/* A flight recorder's sessions lie in the system's directory, wherever we are. */
static bool is_only_in_system(const char *name)
{
	struct stat status;

	return strcmp(name, OP_CURRENT) != 0 && strcmp(name, OP_PREVIOUS) != 0 &&
		!op_session_path_has(OP_LOCAL_SESSION_DIR "/samples/", name, &status) &&
		op_session_path_has(OP_SYSTEM_SESSION_DIR "/samples/", name, &status);
}

static const char *choose_dir(const char *archive, const char *name, FILE *notices)
{
	struct stat local, system;
	const char *dir = !archive &&
			op_session_path_has(OP_LOCAL_SESSION_DIR, "/samples", &local) &&
			!is_only_in_system(name) ?
		OP_LOCAL_SESSION_DIR :
		OP_SYSTEM_SESSION_DIR;
	_cleanup_free_ char *absolute = op_absolute_path(dir);

	if (!notices)
		return dir;
	fputs("Using ", notices);
	op_print_text(notices, absolute ?: dir);
	fputs("/samples/ for samples directory.\n", notices);
	op_session_path_has(OP_LOCAL_SESSION_DIR, CURRENT_FILE, &local);
	op_session_path_has(OP_SYSTEM_SESSION_DIR, "/samples/" OP_CURRENT, &system);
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
	if (op_import_is_perf_data("perf.data"))
		err = op_error_hint(err, "to read perf's recording here, add the word perf.data");
	return op_error_hint(
		err,
		"record one with 'sudo opcontrol --run -- COMMAND', or say where it is with --session-dir");
}

static bool needs_only_addresses(const struct op_query *query)
{
	return op_query_has(query, OP_REPORT_FLAT) && !query->under && !query->fold_locks &&
		!op_spec_names_threads_or_cpus(&query->spec);
}

static struct op_error *read_path(const char *path, const struct op_query *query,
				  struct op_session *session)
{
	_cleanup_free_ char *inside = NULL;
	struct stat status;

	if (op_import_can_read(path))
		return op_import_read(&(struct op_import){
			.path = path,
			.search = &query->search,
			.wants_names = !op_query_has(query, OP_REPORT_NO_NAMES),
			.chooses_events = op_spec_names_events(&query->spec),
			.is_flat = needs_only_addresses(query),
			.fields = { .field = query->field, .weight = query->weight },
			.session = session });
	if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
		return op_db_read(path, session);
	if (op_session_path_has(path, "/" OP_DB_FILE, &status)) {
		inside = op_format("%s/" OP_DB_FILE, path);
		return inside ? op_db_read(inside, session) : op_error_no_memory();
	}
	if (op_legacy_is_session(path))
		return op_legacy_read(path, query->abi, session);
	if (!op_session_path_has(path, "/samples/" OP_CURRENT, &status))
		return no_session(path);
	inside = op_format("%s/samples/" OP_CURRENT, path);
	return inside ? read_path(inside, query, session) : op_error_no_memory();
}

static bool is_wanted(const struct op_spec *spec, const char *session)
{
	return !spec->values[OP_TAG_SESSION_EXCLUDE].count ||
		!op_spec_has_name(spec, OP_TAG_SESSION_EXCLUDE, session);
}

struct op_error *op_sessions_read(const struct op_query *query, struct op_session *session)
{
	const struct op_spec *spec = &query->spec;
	const char *session_dir = query->session_dir;
	const op_words current = { (const char *[]){ OP_CURRENT }, 1, 1 };
	const op_words *sessions =
		spec->values[OP_TAG_SESSION].count ? &spec->values[OP_TAG_SESSION] : &current;
	_cleanup_(op_strings_deinit) struct op_strings seen = {};
	const char *archive = op_spec_archive(spec);
	struct op_error *err = NULL;

	session->is_coarse = needs_only_addresses(query) &&
		!op_query_has(query, OP_REPORT_ADDRESSES) && !query->inline_frames;
	session->coarse_keeps = (query->merge & OP_MERGE_CPU ? 0 : OP_SEPARATE_CPU) |
		(query->merge & OP_MERGE_TGID ? 0 : OP_SEPARATE_THREAD);
	for (size_t i = 0; !err && i < sessions->count; i++) {
		const char *name = sessions->items[i];
		_cleanup_free_ char *path = NULL;
		u32 known = seen.table.count;

		if (!op_strings_add(&seen, name))
			return op_error_no_memory();
		if (seen.table.count == known || !is_wanted(spec, name))
			continue;
		if (op_spec_is_path(name)) {
			path = strdup(name);
		} else {
			session_dir = session_dir ?: choose_dir(archive, name, query->notices);
			path = op_format("%s%s%s/samples/%s", archive ?: "",
					 archive && session_dir[0] != '/' ? "/" : "", session_dir,
					 name);
		}
		err = path ? read_path(path, query, session) : op_error_no_memory();
	}
	if (!err && !session->runs.count)
		return op_error_hint(
			op_error_verbatim(
				"error: no sample files found: profile specification too strict ?"),
			"no session is left, or it holds no run");
	return err;
}

char *op_session_word(const char *path)
{
	_cleanup_free_ char *folder = op_ends_with(path, "/" OP_DB_FILE) ?
		strndup(path, strlen(path) - strlen("/" OP_DB_FILE)) :
		strdup(path);
	const char *name = folder ? op_base_name(folder) : "";
	_cleanup_free_ char *found =
		op_format("%s/samples/%s/" OP_DB_FILE, choose_dir(NULL, name, NULL), name);
	struct stat ours, theirs;

	if (!folder || !found)
		return NULL;
	if (strpbrk(name, ",*?[\\") || stat(path, &ours) < 0 || stat(found, &theirs) < 0 ||
	    ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)
		return strdup(folder);
	return op_format("%s%s", op_incident_number(name) ? "" : "session:", name);
}
