// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/dir.h"
#include "lib/base/text.h"

#define MAX_LINKS 16
#define MAX_TREE_DEPTH 256
#define OPEN_DIR (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct op_owner op_invoking_user(void)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	u64 uid, gid;

	if (geteuid() == 0 && uid_text && gid_text && op_parse_number(uid_text, &uid) &&
	    op_parse_number(gid_text, &gid) && uid < UINT32_MAX && gid < UINT32_MAX)
		return (struct op_owner){ (uid_t)uid, (gid_t)gid };
	return (struct op_owner){ geteuid(), getegid() };
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Filesystems without owners, such as FAT, refuse; the data is no worse for that. */
static void give(int fd, const struct op_owner *owner)
{
	int result _unused_ = fchownat(fd, "", owner->uid, owner->gid, AT_EMPTY_PATH);
}

static int open_or_make(int parent, const char *name, int flags, mode_t mode,
			const struct op_owner *creator)
{
	int fd = openat(parent, name, flags);

	if (fd >= 0 || errno != ENOENT || !creator)
		return fd;
	if (mkdirat(parent, name, mode) < 0)
		return errno == EEXIST ? openat(parent, name, flags) : -1;
	fd = openat(parent, name, OPEN_DIR);
	if (fd >= 0)
		give(fd, creator);
	return fd;
}

/* Goes along a path one part at a time, so that each link can be judged before it is followed. */
struct walk {
	const char *whole; /* for messages */
	bool allows_aliases; /* anyone's link may lead to another name in its own folder */
	int at;
	int parent; /* the folder in which ->at is called ->name */
	char name[NAME_MAX + 1];
};

static void walk_deinit(struct walk *walk)
{
	op_close_at(&walk->at);
	op_close_at(&walk->parent);
}

static bool may_follow(const struct walk *walk, uid_t link_owner, const char *target)
{
	return link_owner == 0 || link_owner == op_invoking_user().uid ||
		(walk->allows_aliases && !strchr(target, '/') && strcmp(target, "..") != 0);
}

static struct op_error *walk_along(struct walk *walk, const char *path,
				   const struct op_owner *creator, int links);

static struct op_error *step(struct walk *walk, const char *name, const struct op_owner *creator,
			     int links)
{
	_cleanup_close_ int fd =
		open_or_make(walk->at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC, 0755, creator);
	char target[PATH_MAX] = "";
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return op_error_os(errno, "cannot open %s", walk->whole);
	if (!S_ISLNK(status.st_mode)) {
		op_close_at(&walk->parent);
		walk->parent = walk->at;
		walk->at = op_take_fd(&fd);
		snprintf(walk->name, sizeof(walk->name), "%s", name);
		return NULL;
	}
	if (links >= MAX_LINKS || readlinkat(fd, "", target, sizeof(target) - 1) < 0)
		return op_error_os(ELOOP, "cannot open %s", walk->whole);
	if (!may_follow(walk, status.st_uid, target))
		return op_error_hint(
			op_error_new("%s leads through '%s', a symbolic link of user %u",
				     walk->whole, name, status.st_uid),
			"remove the link, or name the real folder with --session-dir");
	return walk_along(walk, target, NULL, links + 1);
}

static struct op_error *walk_along(struct walk *walk, const char *path,
				   const struct op_owner *creator, int links)
{
	_cleanup_free_ char *copy = strdup(path);
	struct op_error *err = NULL;
	char *rest = copy, *name;

	if (!copy)
		return op_error_no_memory();
	if (path[0] == '/')
		err = step(walk, "/", NULL, links);
	while (!err && (name = strsep(&rest, "/"))) {
		if (name[0])
			err = step(walk, name, creator, links);
	}
	return err;
}

struct op_error *op_dir_open(const char *path, const struct op_owner *creator, int *ret)
{
	_cleanup_(walk_deinit) struct walk walk = {
		.whole = path,
		.at = open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC),
		.parent = -1,
	};
	struct op_error *err = walk_along(&walk, path, creator, 0);

	if (err)
		return err;
	*ret = openat(walk.at, ".", OPEN_DIR);
	return *ret < 0 ? op_error_os(errno, "cannot open %s", path) : NULL;
}

/* Where the last @parts of @path begin. */
static const char *last_parts(const char *path, int parts)
{
	const char *at = path + strlen(path);

	for (int i = 0; i < parts; i++) {
		while (at > path && at[-1] == '/')
			at--;
		while (at > path && at[-1] != '/')
			at--;
	}
	return at;
}

struct op_error *op_dir_locate(const char *path, int judged_parts, int *dir,
			       char name[NAME_MAX + 1])
{
	_cleanup_(walk_deinit) struct walk walk = {
		.whole = path, .allows_aliases = true, .at = -1, .parent = -1
	};
	const char *judged = last_parts(path, judged_parts);
	_cleanup_free_ char *start = NULL;
	struct op_error *err;

	judged += strspn(judged, "/");
	start = op_format("%.*s.", (int)(judged - path), path);
	if (!start)
		return op_error_no_memory();
	walk.at = open(start, O_PATH | O_CLOEXEC);
	if (walk.at < 0)
		return op_error_os(errno, "cannot open %s", path);
	err = walk_along(&walk, judged, NULL, 0);
	if (err)
		return err;
	*dir = op_take_fd(&walk.parent);
	memcpy(name, walk.name, sizeof(walk.name));
	return NULL;
}

static struct op_error *open_failed(int parent, const char *shown, const char *name)
{
	int errnum = errno;

	if (op_dir_has_link(parent, name))
		return op_error_hint(op_error_new("%s/%s is a symbolic link", shown, name),
				     "remove it: no link in a session directory is followed");
	return op_error_os(errnum, "cannot open %s/%s", shown, name);
}

struct op_error *op_dir_open_child(int parent, const char *shown, const char *name, mode_t mode,
				   const struct op_owner *creator, int *ret)
{
	*ret = open_or_make(parent, name, OPEN_DIR, mode, creator);
	return *ret < 0 ? open_failed(parent, shown, name) : NULL;
}

struct op_error *op_dir_open_file(int parent, const char *shown, const char *name, int flags,
				  const struct op_owner *owner, int *ret)
{
	_cleanup_close_ int fd =
		openat(parent, name,
		       flags | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);

	if (fd < 0)
		return open_failed(parent, shown, name);
	if (!op_dir_is_only_name(parent, name, fd))
		return op_error_hint(
			op_error_new("%s/%s is not a regular file with one name", shown, name),
			"move it out of the session directory");
	give(fd, owner);
	fchmod(fd, 0600);
	*ret = op_take_fd(&fd);
	return NULL;
}

static int remove_tree(int parent, const char *name, int depth)
{
	_cleanup_closedir_ DIR *dir = NULL;
	struct dirent *entry;
	int fd;

	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return 0;
	if (errno != EISDIR || depth > MAX_TREE_DEPTH)
		return -1;
	fd = openat(parent, name, OPEN_DIR);
	dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir) {
		op_close_at(&fd);
		return -1;
	}
	while ((entry = readdir(dir))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    remove_tree(fd, entry->d_name, depth + 1) < 0)
			return -1;
	}
	return unlinkat(parent, name, AT_REMOVEDIR);
}

struct op_error *op_dir_remove(int parent, const char *shown, const char *name)
{
	if (remove_tree(parent, name, 0) < 0)
		return op_error_os(errno, "cannot remove %s/%s", shown, name);
	return NULL;
}

bool op_dir_has(int parent, const char *name)
{
	struct stat status;

	return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool op_dir_has_link(int parent, const char *name)
{
	struct stat status;

	return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode);
}

/*
 * The links are counted through @name. The count of @fd would not show a hard link that was removed
 * after the open.
 */
/* Also gives the entry's status, as a second look could find another file there. */
static bool is_entry(int parent, const char *name, int fd, struct stat *named)
{
	struct stat opened;

	return fstat(fd, &opened) == 0 && fstatat(parent, name, named, AT_SYMLINK_NOFOLLOW) == 0 &&
		is_same_inode(&opened, named);
}

bool op_dir_leads_to(int parent, const char *name, int fd)
{
	struct stat named;

	return is_entry(parent, name, fd, &named);
}

bool op_dir_is_only_name(int parent, const char *name, int fd)
{
	struct stat named;

	return is_entry(parent, name, fd, &named) && S_ISREG(named.st_mode) && named.st_nlink == 1;
}

struct op_error *op_dir_make_parents(const char *path)
{
	_cleanup_free_ char *copy = strdup(path);

	if (!copy)
		return op_error_no_memory();
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(copy, 0777) < 0 && errno != EEXIST)
			return op_error_os(errno, "cannot make %s", copy);
	}
	return NULL;
}

bool op_is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_inode(&first, &second);
}

char *op_path_below(const char *dir, const char *name)
{
	char *path = op_format("%s/%s", dir, name + strspn(name, "/"));

	for (char *dots = path ? path + strlen(dir) : NULL; dots && (dots = strstr(dots, "/../"));)
		dots[1] = dots[2] = '_';
	return path;
}
