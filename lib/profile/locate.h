/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the sessions of a specification are. */
#ifndef OP_PROFILE_LOCATE_H
#define OP_PROFILE_LOCATE_H

#include "lib/profile/profile.h"

/*
 * Adds the sessions that @query names to @session. Without a session directory, one is chosen, and
 * the query's notices say which.
 */
struct op_error *op_sessions_read(const struct op_query *query, struct op_session *session);
/*
 * Returns the shortest word that names the session whose file is @path, or NULL without memory. The
 * caller frees it.
 */
char *op_session_word(const char *path);

#endif
