// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "lib/base/dir.h"
#include "lib/base/text.h"
#include "libdb/vfs.h"

#define JOURNAL_SUFFIX "-journal"
#define OPEN_SAFELY (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static const char *const companion_suffixes[] = { JOURNAL_SUFFIX, "-wal", "-shm" };
static sqlite3_vfs *system_vfs;

/* A journal that names a super-journal ends with the magic number that all journals begin with. */
static bool names_super_journal(int journal)
{
	static const u8 magic[] = { 0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7 };
	u8 end[sizeof(magic)];
	struct stat status;

	return fstat(journal, &status) == 0 &&
		pread(journal, end, sizeof(end), status.st_size - (off_t)sizeof(end)) ==
		sizeof(end) &&
		!memcmp(end, magic, sizeof(magic));
}

static bool is_companion(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(companion_suffixes); i++) {
		if (op_ends_with(path, companion_suffixes[i]))
			return true;
	}
	return false;
}

/*
 * Stands in for open(). This is the only place to see the log's index being opened, and to stop
 * SQLite before it changes a file's owner. If a database is refused here for writing, SQLite opens
 * it for reading instead.
 */
static int open_guarded(const char *path, int flags, int mode)
{
	bool may_change = (flags & O_ACCMODE) != O_RDONLY || is_companion(path);
	int fd = open(path, flags | OPEN_SAFELY, mode);

	if (fd < 0 || !may_change)
		return fd;
	if (op_dir_is_only_name(AT_FDCWD, path, fd) &&
	    !(op_ends_with(path, JOURNAL_SUFFIX) && names_super_journal(fd)))
		return fd;
	close(fd);
	errno = EPERM;
	return -1;
}

/*
 * A journal can get the name of a super-journal after it was opened. SQLite opens a super-journal
 * before it deletes it, so refusing the open protects the file.
 */
static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
		     int *granted)
{
	if (flags & SQLITE_OPEN_SUPER_JOURNAL) {
		file->pMethods = NULL;
		return SQLITE_CANTOPEN;
	}
	return system_vfs->xOpen(vfs, path, file, flags, granted);
}

static int keep_path(sqlite3_vfs *vfs _unused_, const char *path, int size, char *ret)
{
	return snprintf(ret, size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

struct op_error *op_vfs_register(void)
{
	static sqlite3_vfs vfs;

	if (vfs.zName)
		return NULL;
	/* SQLite's count of its memory would take a lock at each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
	system_vfs = sqlite3_vfs_find(NULL);
	if (!system_vfs || system_vfs->iVersion < 3 || !system_vfs->xSetSystemCall ||
	    system_vfs->xSetSystemCall(system_vfs, "open", (sqlite3_syscall_ptr)open_guarded))
		return op_error_hint(
			op_error_new("SQLite %s does not let us check the files it opens",
				     sqlite3_libversion()),
			"use a build of SQLite with its standard Unix VFS");
	vfs = *system_vfs;
	vfs.zName = OP_VFS_NAME;
	vfs.xFullPathname = keep_path;
	vfs.xOpen = open_file;
	sqlite3_vfs_register(&vfs, false);
	return NULL;
}

static struct op_error *check_companion(const char *database, const char *shown, const char *suffix)
{
	_cleanup_free_ char *path = op_format("%s%s", database, suffix);
	_cleanup_close_ int journal = -1;
	struct stat status;

	if (!path)
		return op_error_no_memory();
	if (lstat(path, &status) < 0)
		return NULL;
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
		return op_error_hint(
			op_error_new("%s%s is not a regular file with one name", shown, suffix),
			"move it away, or replace it with a copy: it could lead out of the session's folder");
	/*
	 * The other companions are not opened, as closing them would drop the locks that this
	 * process holds.
	 */
	if (!strcmp(suffix, JOURNAL_SUFFIX))
		journal = open(path, O_RDONLY | OPEN_SAFELY);
	if (journal >= 0 && names_super_journal(journal))
		return op_error_hint(
			op_error_new("%s%s names a super-journal, which SQLite would delete", shown,
				     suffix),
			"no recorder writes such a journal; move it away");
	return NULL;
}

struct op_error *op_vfs_check_files(const char *path, const char *shown)
{
	struct op_error *err = NULL;
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return op_error_hint(op_error_new("%s is %s", shown,
						  S_ISLNK(status.st_mode) ? "a symbolic link" :
									    "not a regular file"),
				     "move it away, and put the session's own file there");
	for (size_t i = 0; !err && i < ARRAY_SIZE(companion_suffixes); i++)
		err = check_companion(path, shown, companion_suffixes[i]);
	return err;
}
