/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of source files, each read once. A zeroed one is empty. */
#ifndef OP_PROFILE_SOURCE_FILES_H
#define OP_PROFILE_SOURCE_FILES_H

#include "lib/base/array.h"
#include "lib/base/table.h"

struct op_source_files {
	const char *search_dirs; /* lists with commas; any of the three may be NULL */
	const char *base_dirs;
	const char *root;
	struct op_table files;
};

struct op_source_file {
	struct {
		const char *path; /* compared by address */
	} key;
	char *found; /* where it is, or NULL */
	s64 modified; /* seconds since 1970 */
	char *text;
	OP_ARRAY(char *) lines;
};

void op_source_files_deinit(struct op_source_files *files);
/* Valid until the next call. NULL if the file cannot be found. */
const struct op_source_file *op_source_files_get(struct op_source_files *files, const char *path);

#endif
