/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where paths really lead, whatever links and ".." they go through. */
#ifndef OP_BASE_FILE_SET_H
#define OP_BASE_FILE_SET_H

#include "lib/base/table.h"

/* A set of files and folders, which knows each under any of its names. A zeroed one is empty. */
struct op_file_set {
	struct op_table table;
};

void op_file_set_deinit(struct op_file_set *set);
/* A @path that is NULL or leads nowhere adds nothing. Returns false without memory. */
bool op_file_set_add(struct op_file_set *set, const char *path);
/* Whether @path is in the set or lies in one of its folders, or would if it were made. */
bool op_file_set_holds(const struct op_file_set *set, const char *path);

/* Whether @path lies in the folder @dir, or would if it were made. */
bool op_path_is_inside(const char *dir, const char *path);
/* The real path of @path or else of the nearest folder above it that exists; allocated, or NULL. */
char *op_path_existing_part(const char *path);
/* Cuts the last name from a real path. Returns false if that is the root. */
bool op_path_go_up(char *real_path);

#endif
