// SPDX-License-Identifier: GPL-2.0-or-later
/* mirror_fs FILE DIR: serves FILE as DIR/program. Stopped, it makes a mount that hangs. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int file;

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *info)
{
	(void)info;
	if (!strcmp(path, "/program"))
		return fstat(file, status);
	*status = (struct stat){ .st_mode = S_IFDIR | 0755, .st_nlink = 2 };
	return strcmp(path, "/") != 0 ? -ENOENT : 0;
}

static int read_file(const char *path, char *to, size_t size, off_t offset,
		     struct fuse_file_info *info)
{
	(void)path;
	(void)info;
	return (int)pread(file, to, size, offset);
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .getattr = get_attributes,
							   .read = read_file };

	if (argc != 3)
		return EXIT_FAILURE;
	file = open(argv[1], O_RDONLY);
	return fuse_main(5, ((char *[]){ argv[0], "-f", "-s", "-oallow_other", argv[2], NULL }),
			 &operations, NULL);
}
