/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the sessions of a specification are. */
#ifndef OP_PROFILE_LOCATE_H
#define OP_PROFILE_LOCATE_H

#include "lib/profile/spec.h"
#include "libdb/legacy_reader.h"

/* Whether a user who gives @path means a session: its file, its folder or a session directory. */
bool op_is_session_path(const char *path);

/*
 * Adds the sessions of @spec to @session. Without a @session_dir, one is chosen and @notices, if
 * given, hears which. @abi is that of old sample files, or NULL.
 */
struct op_error *op_sessions_read(const struct op_spec *spec, const char *session_dir,
				  const struct op_legacy_abi *abi, FILE *notices,
				  struct op_session *session);

#endif
