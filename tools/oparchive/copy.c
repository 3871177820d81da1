// SPDX-License-Identifier: GPL-2.0-or-later
#include <fts.h>
#include <sys/stat.h>

#include "lib/base/dir.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "libdb/reader.h"
#include "tools/oparchive/copy.h"

struct op_error *op_copy_with_time(const char *from, const char *to)
{
	_cleanup_close_ int source = op_open_regular(from);
	struct op_output output;
	struct op_error *err;
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return op_error_os(errno, "cannot read %s", from);
	err = op_dir_make_parents(to) ?: op_output_open(&output, to);
	if (err)
		return err;
	if (op_copy_file(source, fileno(output.file)) < 0)
		err = op_error_os(errno, "cannot copy %s to %s", from, to);
	/* A file without a build ID is known by its time. */
	fchmod(fileno(output.file), status.st_mode & 0777);
	futimens(fileno(output.file), (struct timespec[]){ status.st_atim, status.st_mtim });
	return op_output_close(&output, err);
}

/* Calls @copy for each regular file in the tree @from, with its counterpart in @to. */
static struct op_error *for_each_file(const char *from, const char *to, op_copier *copy)
{
	char *tops[] = { (char *)from, NULL };
	FTS *walk = fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	struct op_error *err = walk ? NULL : op_error_os(errno, "cannot read %s", from);
	const FTSENT *entry;

	while (!err && (entry = fts_read(walk))) {
		_cleanup_free_ char *target = op_path_below(to, entry->fts_path + strlen(from));

		if (entry->fts_info == FTS_F)
			err = target ? copy(entry->fts_path, target) : op_error_no_memory();
	}
	if (walk)
		fts_close(walk);
	return err;
}

struct op_error *op_copy_session(const char *from, const char *to)
{
	_cleanup_free_ char *file = op_format("%s/" OP_DB_FILE, to);
	struct stat status;

	if (!file || stat(from, &status) < 0)
		return op_error_os(errno, "cannot read %s", from);
	if (S_ISDIR(status.st_mode))
		return op_dir_make_parents(file) ?: for_each_file(from, to, op_copy_with_time);
	return op_dir_make_parents(file) ?: op_db_copy(from, file);
}

static struct op_error *print_name(const char *from, const char *to _unused_)
{
	op_print_text(stdout, from);
	putchar('\n');
	return NULL;
}

struct op_error *op_copy_list(const char *from)
{
	return for_each_file(from, "", print_name);
}

static bool files_are_equal(const char *a, const char *b)
{
	_cleanup_fclose_ FILE *first = fopen(a, "re"), *second = fopen(b, "re");
	char blocks[2][16384];
	size_t size = 1;

	while (first && second && size) {
		size = fread(blocks[0], 1, sizeof(blocks[0]), first);
		if (fread(blocks[1], 1, sizeof(blocks[1]), second) != size ||
		    memcmp(blocks[0], blocks[1], size) != 0)
			return false;
	}
	return !size && !ferror(first) && !ferror(second);
}

/* Whether @b has every name that @a has and, with @compare, the same contents under it. */
static bool folder_covers(const char *b, const char *a, bool compare)
{
	_cleanup_closedir_ DIR *dir = opendir(a);
	const struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		_cleanup_free_ char *in_a = op_format("%s/%s", a, entry->d_name),
				    *in_b = op_format("%s/%s", b, entry->d_name);

		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		if (!in_a || !in_b ||
		    !(compare ? op_copy_is_equal(in_a, in_b) : access(in_b, F_OK) == 0))
			return false;
	}
	return dir;
}

bool op_copy_is_equal(const char *a, const char *b)
{
	struct stat first, second;

	if (lstat(a, &first) < 0 || lstat(b, &second) < 0)
		return false;
	if (S_ISDIR(first.st_mode) && S_ISDIR(second.st_mode))
		return folder_covers(a, b, false) && folder_covers(b, a, true);
	return S_ISREG(first.st_mode) && S_ISREG(second.st_mode) &&
		first.st_size == second.st_size && files_are_equal(a, b);
}
