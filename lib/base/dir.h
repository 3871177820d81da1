/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folders that root works in and other users may be able to change. */
#ifndef OP_BASE_DIR_H
#define OP_BASE_DIR_H

#include <limits.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct op_owner {
	uid_t uid;
	gid_t gid;
};

/* Whoever ran sudo, or else ourselves. */
struct op_owner op_invoking_user(void);

/*
 * Opens the folder @path, and follows only the symbolic links of root and of the invoking user.
 * With @creator, missing folders are made and given to that user. The caller closes *@ret, as it
 * does every descriptor that the functions below give.
 */
struct op_error *op_dir_open(const char *path, const struct op_owner *creator, int *ret);
/*
 * Finds a file to read, and gives its folder (opened with O_PATH) and its name there. In the last
 * @judged_parts of @path, another user's link is followed only to a name in the link's own folder.
 */
struct op_error *op_dir_locate(const char *path, int judged_parts, int *dir,
			       char name[NAME_MAX + 1]);

/*
 * Opens the folder @name in @parent. With @creator, a missing one is made with @mode and given to
 * that user. @shown names @parent in messages. This and the next five functions follow no link.
 */
struct op_error *op_dir_open_child(int parent, const char *shown, const char *name, mode_t mode,
				   const struct op_owner *creator, int *ret);
/* Opens or creates a regular file that has one name, and gives it to @owner alone. */
struct op_error *op_dir_open_file(int parent, const char *shown, const char *name, int flags,
				  const struct op_owner *owner, int *ret);
/* Removes @name and all that is below it. It is no error if @name is not there. */
struct op_error *op_dir_remove(int parent, const char *shown, const char *name);
/* Whether @parent has an entry @name, and whether that entry is a symbolic link. */
bool op_dir_has(int parent, const char *name);
bool op_dir_has_link(int parent, const char *name);
/* Whether the entry @name is the open file or folder @fd. */
bool op_dir_leads_to(int parent, const char *name, int fd);
/* Whether @fd is a regular file that is called @name, and nothing else anywhere. */
bool op_dir_is_only_name(int parent, const char *name, int fd);

/*
 * Makes the folders above @path. This and the functions below are for output that a user asked for,
 * and they do follow links.
 */
struct op_error *op_dir_make_parents(const char *path);
/*
 * Returns @dir/@name as allocated text, or NULL. @name may be anyone's text: each "/../" in it
 * becomes "/__/", so that the path does not lead out of @dir.
 */
char *op_path_below(const char *dir, const char *name);
/* Whether both paths exist and lead to one file. */
bool op_is_same_file(const char *a, const char *b);

#endif
