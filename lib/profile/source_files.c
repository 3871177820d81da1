// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/source_files.h"

#define MAX_SIZE (256 << 20)

void op_source_files_deinit(struct op_source_files *files)
{
	for (u32 i = 0; i < files->files.count; i++) {
		struct op_source_file *file = op_table_at(&files->files, i);

		free(file->found);
		free(file->text);
		free(file->lines.items);
	}
	op_table_clear(&files->files);
}

static bool load(struct op_source_file *file, const char *dir, int dir_length, const char *path)
{
	_cleanup_free_ char *full = op_format("%.*s%s%s", dir_length, dir,
					      dir_length && path[0] != '/' ? "/" : "", path);
	struct stat status;

	if (!full || stat(full, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_SIZE)
		return false;
	free(file->text);
	file->text = malloc(status.st_size + 1);
	if (!file->text || op_read_file(full, file->text, status.st_size + 1) < 0)
		return false;
	for (char *rest = file->text; rest && *rest;) {
		if (!op_array_push(&file->lines, strsep(&rest, "\n")))
			return false;
	}
	file->modified = status.st_mtime;
	file->found = full;
	full = NULL;
	return true;
}

static const char *next_item(const char *list)
{
	list = strchr(list, ',');
	return list ? list + 1 : NULL;
}

static const char *without_base(const char *bases, const char *path)
{
	for (const char *base = bases; base; base = next_item(base)) {
		if (!strncmp(path, base, strcspn(base, ",")))
			return path + strcspn(base, ",");
	}
	return path;
}

/* Without base directories to cut off, ever shorter tails of the path are tried. */
static void search(const struct op_source_files *files, struct op_source_file *file)
{
	const char *path = file->key.path, *root = files->root ?: "";

	if (!files->base_dirs &&
	    (load(file, root, (int)strlen(root), path) || load(file, "", 0, path)))
		return;
	for (const char *tail = without_base(files->base_dirs, path); tail && tail[0];
	     tail = files->base_dirs ? NULL : strchr(tail + 1, '/')) {
		for (const char *dir = files->search_dirs; dir; dir = next_item(dir)) {
			if (load(file, dir, (int)strcspn(dir, ","), tail))
				return;
		}
	}
	if (files->base_dirs)
		load(file, "", 0, path);
}

const struct op_source_file *op_source_files_get(struct op_source_files *files, const char *path)
{
	u32 known = files->files.count;
	struct op_source_file *file;

	if (!files->files.entry_size)
		files->files = OP_TABLE(struct op_source_file);
	file = op_table_get(&files->files, &path);
	if (file && files->files.count > known)
		search(files, file);
	return file && file->found ? file : NULL;
}
