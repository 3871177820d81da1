/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cgroups of version 2. A path counts from their root, and an ID is the inode of a folder. */
#ifndef OP_BASE_CGROUP_H
#define OP_BASE_CGROUP_H

#include "lib/base/error.h"
#include "lib/base/strings.h"

/* The paths that have been looked up. A zeroed one is empty. */
struct op_cgroups {
	struct op_table paths;
	u64 last_id;
	const char *last_path;
};

/*
 * Whether @cgroup is @top or lies below it. @top is as a user has typed it: with or without slashes
 * at its ends, and perhaps with /sys/fs/cgroup before it.
 */
bool op_cgroup_holds(const char *top, const char *cgroup);
/* Opens the cgroup at such a path, and gives its ID. The caller closes *@fd in any case. */
struct op_error *op_cgroup_open(const char *path, int *fd, u64 *id);
/* The slow path of the next function. */
const char *op_cgroups_search(struct op_cgroups *known, struct op_strings *strings, u64 id);

/*
 * Returns the path of the cgroup @id, or NULL. An unknown ID is looked up on this machine once, and
 * its path goes to @strings; without those, it is not.
 */
static inline const char *op_cgroups_find(struct op_cgroups *known, struct op_strings *strings,
					  u64 id)
{
	return id == known->last_id ? known->last_path : op_cgroups_search(known, strings, id);
}

/* Notes the @path, which must last, of a cgroup. Without memory it merely stays unknown. */
void op_cgroups_add(struct op_cgroups *known, u64 id, const char *path);
void op_cgroups_deinit(struct op_cgroups *known);
/* Whether perf's events know these cgroups. Its controller may be bound to version 1 instead. */
bool op_cgroups_serve_perf(void);
/* False while perf takes every cgroup for the root, as it does until any controller is enabled. */
bool op_cgroups_differ_to_perf(void);

#endif
