// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/file_set.h"

struct file_id {
	struct {
		u64 device;
		u64 inode;
	} key;
};

static bool identify(const char *path, struct file_id *ret)
{
	struct stat status;

	if (!path || stat(path, &status) < 0)
		return false;
	*ret = (struct file_id){ { status.st_dev, status.st_ino } };
	return true;
}

void op_file_set_deinit(struct op_file_set *set)
{
	op_table_clear(&set->table);
}

bool op_file_set_add(struct op_file_set *set, const char *path)
{
	struct file_id id;

	if (!set->table.entry_size)
		set->table = OP_TABLE(struct file_id);
	return !identify(path, &id) || op_table_get(&set->table, &id.key);
}

bool op_file_set_holds(const struct op_file_set *set, const char *path)
{
	_cleanup_free_ char *real = op_path_existing_part(path);
	struct file_id id;

	for (bool more = real; more; more = op_path_go_up(real)) {
		if (identify(real, &id) && op_table_find(&set->table, &id.key))
			return true;
	}
	return false;
}

bool op_path_is_inside(const char *dir, const char *path)
{
	_cleanup_(op_file_set_deinit) struct op_file_set set = {};

	return op_file_set_add(&set, dir) && op_file_set_holds(&set, path);
}

char *op_path_existing_part(const char *path)
{
	_cleanup_free_ char *part = op_absolute_path(path);
	char *real = NULL;

	for (bool more = part; more && !real; more = op_path_go_up(part))
		real = realpath(part, NULL);
	return real;
}

bool op_path_go_up(char *real_path)
{
	char *slash = strrchr(real_path, '/');

	if (!slash || !strcmp(real_path, "/"))
		return false;
	slash[slash == real_path] = '\0';
	return true;
}
