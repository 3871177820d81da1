/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The text of source files, each read once. Debug information can name any file, and what we read
 * may be passed on in a page or an archive. So a file that is no source code is withheld, and so is
 * one outside the archive that is being read, or a private one that someone else's session names.
 */
#ifndef OP_PROFILE_SOURCE_FILES_H
#define OP_PROFILE_SOURCE_FILES_H

#include "lib/profile/profile.h"

/* Set the profile and perhaps the lists, and zero the rest. */
struct op_source_files {
	struct op_profile *profile;
	const char *search_dirs; /* lists with commas, or NULL */
	const char *base_dirs;
	struct op_table files;
};

struct op_source_file {
	struct {
		const char *path; /* compared by address */
	} key;
	char *found; /* where it really is, with links resolved; or NULL */
	bool withheld;
	bool is_downloaded; /* or that has been tried */
	s64 modified_ns;
	u32 last_judged_for; /* an image, plus one */
	char *text;
	OP_ARRAY(char *) lines;
};

void op_source_files_deinit(struct op_source_files *files);
/*
 * Returns the text of the file, which is valid until the next call. Returns NULL if the file cannot
 * be found or is withheld, and warns of the latter. @path must be from the session's strings.
 */
const struct op_source_file *op_source_files_get(struct op_source_files *files, const char *path);
/* Does the same, and warns if the file is newer than the build of @image, which has lines of it. */
const struct op_source_file *op_source_files_get_for(struct op_source_files *files,
						     const char *path, u32 image);
/* Whether op_source_files_get() has withheld @path, as opposed to not finding it. */
bool op_source_files_withheld(const struct op_source_files *files, const char *path);
/* Whether one of the comma-separated @patterns, which may be NULL, fits @path or its last name. */
bool op_source_path_matches(const char *patterns, const char *path);

#endif
