/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session directory as a recorder sees it: DIR/samples/NAME/profile.db. */
#ifndef OP_LIBDB_LAYOUT_H
#define OP_LIBDB_LAYOUT_H

#include "libdb/writer.h"

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_CURRENT "current"
#define OP_PREVIOUS "previous"
#define OP_LOG_FILE "oprofiled.log"

struct op_layout {
	int top;
	int samples;
	char *samples_path;
	struct op_owner owner;
};

/*
 * Makes the folders if need be. Sessions belong to whoever ran sudo; with @personal, so do the
 * folders above them.
 */
struct op_error *op_layout_init(struct op_layout *layout, const char *path, bool personal);
void op_layout_deinit(struct op_layout *layout);

struct op_error *op_layout_open_log(struct op_layout *layout, int *ret);
struct op_error *op_layout_open_current(struct op_layout *layout, struct op_db_writer **ret);
/* "current" becomes "previous", which goes. A session that we cannot read is never dropped. */
struct op_error *op_layout_rotate(struct op_layout *layout);
struct op_error *op_layout_reset(struct op_layout *layout);
/* Whether a session can be called so. */
struct op_error *op_session_name_check(const char *name);
/* Whether op_layout_save() could use @name. */
struct op_error *op_layout_check_name(struct op_layout *layout, const char *name);
struct op_error *op_layout_save(struct op_layout *layout, const char *name);
/* Makes a finished session of a file from op_db_copy(). */
struct op_error *op_layout_add(struct op_layout *layout, const char *name, int snapshot);
/* As op_layout_save(), but the finished session also stays "current". */
struct op_error *op_layout_copy(struct op_layout *layout, const char *name);

#endif
