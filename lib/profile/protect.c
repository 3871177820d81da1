// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/import/import.h"
#include "lib/profile/protect.h"

static struct op_error *refuse(const char *path, const char *what)
{
	return op_error_hint(op_error_new("%s is %s, so it is not overwritten", path, what),
			     "choose another name for the output");
}

/* SQLite keeps the newest samples, or the means to undo a write, in files beside the session. */
static bool is_beside_session(const char *path)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		_cleanup_free_ char *session = op_ends_with(path, suffixes[i]) ?
			strndup(path, strlen(path) - strlen(suffixes[i])) :
			NULL;

		if (session && op_file_starts_with(session, OP_SESSION_MAGIC))
			return true;
	}
	return false;
}

/* Any file below {root} or {kern} is read as a sample file, so even a new one spoils a session. */
static bool is_among_old_samples(char *real_path)
{
	for (bool more = true; more; more = op_path_go_up(real_path)) {
		if (op_list_has("{root},{kern}", op_base_name(real_path)))
			return true;
	}
	return false;
}

struct op_error *op_protect_sessions(const char *path)
{
	_cleanup_free_ char *real = op_path_existing_part(path);
	struct stat status;

	/* Another user's session looks like this, and a rename would replace it all the same. */
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, R_OK) < 0)
		return refuse(path, "unreadable and may be a session");
	if (op_file_starts_with(path, OP_SESSION_MAGIC))
		return refuse(path, "a session or another database");
	if (op_import_is_perf_data(path))
		return refuse(path, "a recording of perf");
	if (op_file_starts_with(path, OP_LEGACY_MAGIC) || is_beside_session(path) ||
	    (real && (is_beside_session(real) || is_among_old_samples(real))))
		return refuse(path, "part of a session");
	return NULL;
}

struct op_error *op_protect_inputs(const struct op_profile *profile, const char *path)
{
	return op_file_set_holds(&profile->inputs, path) ?
		refuse(path, "an input, or part of one") :
		NULL;
}

struct op_error *op_protect_from_report(const struct op_profile *profile, const char *path)
{
	if (!path || !strcmp(path, "-"))
		return NULL;
	/*
	 * Many reports open no binary, so none is among their inputs. A slip such as "-o vmlinux"
	 * would destroy one all the same.
	 */
	if (op_file_starts_with(path, ELFMAG))
		return refuse(path, "a program or another ELF file");
	return op_protect_sessions(path) ?: profile ? op_protect_inputs(profile, path) : NULL;
}
