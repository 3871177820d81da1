/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The folder that oparchive fills. Each file or session appears whole or not at all, and what an
 * earlier run put in its place is kept under another name.
 */
#ifndef OP_OPARCHIVE_ARCHIVE_H
#define OP_OPARCHIVE_ARCHIVE_H

#include "lib/profile/profile.h"

/* Set the first two, and zero the rest. */
struct op_archive {
	const char *dir; /* NULL to print the files that would be copied, and copy none */
	struct op_profile *profile;
	unsigned int sessions;
	unsigned int renamed_sessions;
	const char *last_name; /* of the session that was added last */
};

/*
 * Copies the file @from into the archive. @place is where the file belongs on the recording
 * machine. This frees @place, and takes NULL for a lack of memory.
 */
struct op_error *op_archive_add_file(struct op_archive *archive, const char *from, char *place);
/* Copies the session @path, which is a session file or the folder of an old session. */
struct op_error *op_archive_add_session(struct op_archive *archive, const char *path);
/* Call this last. A session that is alone in the archive becomes its current one, by a link. */
struct op_error *op_archive_finish(const struct op_archive *archive);
/* Returns the path at which a file is found by its build ID, as allocated text, or NULL. */
char *op_archive_place_by_id(const char *build_id, const char *suffix);

#endif
