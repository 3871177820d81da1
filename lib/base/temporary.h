/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files and folders for unfinished work. A signal that ends the program removes them first. */
#ifndef OP_BASE_TEMPORARY_H
#define OP_BASE_TEMPORARY_H

#include "lib/base/util.h"

#define _cleanup_temporary_ _cleanup_(op_temporary_remove_at)

/*
 * Both make something new beside @target, so that a rename can put it there, and return its path.
 * On failure they return NULL and set errno.
 */
char *op_temporary_file(const char *target, int *fd);
char *op_temporary_dir(const char *target);
/* Removes whatever is still at @path, which may be NULL, and frees @path. */
void op_temporary_remove(char *path);

static inline void op_temporary_remove_at(char **path)
{
	op_temporary_remove(*path);
}

#endif
