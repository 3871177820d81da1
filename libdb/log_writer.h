/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Appends to the log of a session. It keeps the session's files open, so that it can write them
 * again if someone removes them.
 */
#ifndef OP_LIBDB_LOG_WRITER_H
#define OP_LIBDB_LOG_WRITER_H

#include <aio.h>

#include "lib/base/bytes.h"
#include "libdb/store.h"

struct op_log_writer {
	struct op_session_folder folder;
	u64 session;
	u64 next_number;
	struct op_log log; /* the segments that may not have been stored */
	size_t size; /* of the last of them, or 0 if that has ended */
	u64 written; /* the bytes of all writes, but for saved files, which a store only copies */
	int database; /* this and its write-ahead log, or -1 */
	int wal;
	struct aiocb sync;
	bool is_syncing;
	u64 unsynced; /* the oldest segment that still waits for its sync, or 0 */

	/* For log_ring.h. */
	bool holds_back;
	u64 first_held; /* from this segment on, they are in memory; or 0 */
	u64 first_dropped, end_of_dropped; /* these are still on the disk */
};

static inline bool op_log_writer_holds(const struct op_log_writer *writer,
				       const struct op_log_file *file)
{
	return writer->first_held && file->number >= writer->first_held;
}

/*
 * Locks the folder @dir, which the caller still closes. Creates or migrates the session's file, and
 * stores the log of a recorder that died. The file then belongs to @owner.
 */
struct op_error *op_log_writer_create(int dir, const char *shown, const struct op_owner *owner,
				      struct op_log_writer **ret);
/* Leaves the log as it is. @writer may be NULL. */
void op_log_writer_destroy(struct op_log_writer *writer);

/*
 * Makes one write of @records, and has it sent to the disk without waiting for that. If this fails,
 * the log still gets to know how many samples @run has taken, and can only be destroyed.
 */
struct op_error *op_log_writer_append(struct op_log_writer *writer,
				      struct op_bytes records[OP_NR_LOG_TYPES],
				      const struct op_run *run);

/* The next write begins a new segment. */
static inline void op_log_writer_end_segment(struct op_log_writer *writer)
{
	writer->size = 0;
}

/* Call this after the log has been stored. It lets go of the segments that are gone. */
void op_log_writer_note_store(struct op_log_writer *writer);
/* Whether the session's file or the last segment has been removed or replaced. */
bool op_log_writer_is_removed(const struct op_log_writer *writer);
/* Copies the session's files into the empty folder @dir, and goes on there. */
struct op_error *op_log_writer_move(struct op_log_writer *writer, int dir, const char *shown);
/* Makes a copy of *@fd in @folder, and replaces *@fd with that. Its position is its end. */
struct op_error *op_log_copy_file(const struct op_session_folder *folder, const char *name,
				  int *fd);

#endif
