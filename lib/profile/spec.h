/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile specification: which sessions, and which of their samples. */
#ifndef OP_PROFILE_SPEC_H
#define OP_PROFILE_SPEC_H

#include "lib/base/array.h"
#include "lib/base/error.h"
#include "lib/base/strings.h"

enum op_tag {
	OP_TAG_ARCHIVE,
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_EVENT,
	OP_TAG_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_TGID,
	OP_TAG_TID,
	OP_TAG_CPU,
	OP_TAG_ANY_IMAGE, /* a word without a tag */
	OP_NR_TAGS
};

typedef OP_ARRAY(const char *) op_words;

/* A zeroed one selects all of the current session. */
struct op_spec {
	op_words values[OP_NR_TAGS];
	struct op_strings strings;
};

void op_spec_deinit(struct op_spec *spec);
/* Adds one word of a command line: "TAG:LIST", the path of a session, or a list of images. */
struct op_error *op_spec_add(struct op_spec *spec, const char *word);
/* Adds one session by its name or path, which may hold commas. */
struct op_error *op_spec_add_session(struct op_spec *spec, const char *session);
/* Whether a value of "session:" is a path or standard input, and no name in a session directory. */
bool op_spec_is_path(const char *session);
/*
 * Fails if a word that was taken for images is a file that cannot be one. Call it when nothing was
 * found, as the user then most likely meant a session.
 */
struct op_error *op_spec_check_files(const struct op_spec *spec);
/* Returns the value of "archive:", or NULL. */
const char *op_spec_archive(const struct op_spec *spec);

/*
 * Whether a value of @tag matches the number or the name. Both are true if the tag was not given.
 */
bool op_spec_has_number(const struct op_spec *spec, enum op_tag tag, s64 number);
bool op_spec_has_name(const struct op_spec *spec, enum op_tag tag, const char *name);

static inline bool op_spec_names_threads_or_cpus(const struct op_spec *spec)
{
	return spec->values[OP_TAG_CPU].count || spec->values[OP_TAG_TID].count ||
		spec->values[OP_TAG_TGID].count;
}

static inline bool op_spec_names_events(const struct op_spec *spec)
{
	return spec->values[OP_TAG_EVENT].count;
}

#endif
