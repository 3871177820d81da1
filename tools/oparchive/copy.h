/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies of files and sessions, made at paths where nothing is yet. */
#ifndef OP_OPARCHIVE_COPY_H
#define OP_OPARCHIVE_COPY_H

#include "lib/base/error.h"

typedef struct op_error *op_copier(const char *from, const char *to);

/* Keeps the file's mode and time. */
op_copier op_copy_with_time;
/* Makes the folder @to from a session file, or from the folder of an old session. */
op_copier op_copy_session;
/* Prints the files that a copy of @from would read. */
struct op_error *op_copy_list(const char *from);
/* Whether two files, or two folders and all that is in them, hold the same bytes. */
bool op_copy_is_equal(const char *a, const char *b);

#endif
