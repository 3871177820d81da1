/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folders that root works in and other users may be able to change. */
#ifndef OP_BASE_DIR_H
#define OP_BASE_DIR_H

#include <sys/types.h>

#include "lib/base/error.h"

struct op_owner {
	uid_t uid;
	gid_t gid;
};

/* Whoever ran sudo, or else ourselves. */
struct op_owner op_invoking_user(void);

/*
 * Follows only the symbolic links of root and of the invoking user. With @creator, missing
 * folders are made and given to that user.
 */
struct op_error *op_dir_open(const char *path, const struct op_owner *creator, int *ret);

/* The rest follow no link. @shown names @parent in messages. */
struct op_error *op_dir_open_child(int parent, const char *shown, const char *name, mode_t mode,
				   const struct op_owner *creator, int *ret);
/* Opens or creates a regular file that has one name, and gives it to @owner alone. */
struct op_error *op_dir_open_file(int parent, const char *shown, const char *name, int flags,
				  const struct op_owner *owner, int *ret);
/* It is no error if @name is not there. */
struct op_error *op_dir_remove(int parent, const char *shown, const char *name);
bool op_dir_has(int parent, const char *name);

/* For output that a user asked for. These do follow links. */
struct op_error *op_dir_make_parents(const char *path);
/* @name may be anyone's text; the result, which is allocated, does not lead out of @dir. */
char *op_path_below(const char *dir, const char *name);
bool op_is_same_file(const char *a, const char *b);

#endif
