/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * SQLite's way to the filesystem (its "VFS"), with guards. Beside a database SQLite keeps
 * companions: a journal, or a write-ahead log and its index. It writes to them, and as root also
 * gives them to the database's owner, so none may be another name of a file elsewhere. A journal
 * can also name a "super-journal", anywhere, which SQLite deletes after a rollback.
 */
#ifndef OP_LIBDB_VFS_H
#define OP_LIBDB_VFS_H

#include "lib/base/error.h"

#define OP_VFS_NAME "oprofile"

/* Makes the VFS available under OP_VFS_NAME. Does nothing the second time. */
struct op_error *op_vfs_register(void);
/*
 * Says what the VFS would refuse among the files of the database @path. The VFS checks each again
 * as it opens it, because they can be swapped in between, but then it cannot say why.
 */
struct op_error *op_vfs_check_files(const char *path, const char *shown);

#endif
