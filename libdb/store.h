/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Brings a session's file up to date with its log, or makes one from a session in memory. */
#ifndef OP_LIBDB_STORE_H
#define OP_LIBDB_STORE_H

#include "lib/base/dir.h"
#include "libdb/log_reader.h"
#include "libdb/session.h"

/* The builder stores what it has, and begins anew, once that takes so much memory. */
#define OP_PART_BYTES (128 << 20)

/* The folder of one session. Whoever has this holds its lock, which keeps other writers out. */
struct op_session_folder {
	int dir;
	char *shown; /* names it in messages */
	struct op_owner owner; /* of its files */
};

/*
 * Locks the folder @dir, which the caller still closes. The lock also tells readers that the last
 * run is going on. Release must follow in any case.
 */
struct op_error *op_session_folder_take(struct op_session_folder *folder, int dir,
					const char *shown, const struct op_owner *owner);
void op_session_folder_release(struct op_session_folder *folder);

enum op_store_moment {
	OP_STORE_FIRST, /* a recorder is about to begin, and any log is of one that died */
	OP_STORE_MEANWHILE, /* it goes on writing the last segment */
	OP_STORE_LAST, /* it has ended. The file is left so that it needs no other. */
	OP_STORE_SNAPSHOT, /* the same, and the last run counts as finished */
};

struct op_store {
	enum op_store_moment moment;
	size_t part_bytes; /* or 0 for OP_PART_BYTES */
	/* How long the last store waits for other programs to close the file. */
	int patience_ms;

	/* These are results. A trouble loses nothing, and the caller destroys it. */
	struct op_log_position position;
	struct op_error *trouble;
};

/*
 * Creates or migrates the folder's file if need be, adds the log to it, and removes the segments
 * that it then has. Each part is one transaction with its position in the log. So whenever this
 * fails or is killed, the file and the log together have each sample once.
 */
struct op_error *op_store_log(const struct op_session_folder *folder, struct op_store *store);
/* Adds @log to the file @path, which is a copy of the log's own. It removes nothing. */
struct op_error *op_store_log_in_copy(const struct op_log *log, const char *path,
				      const char *shown);
/* Writes all of @session to the folder, which has no file yet. */
struct op_error *op_store_session(const struct op_session_folder *folder,
				  const struct op_session *session);

#endif
