/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides when a recorder's log is stored in its session's file: when someone asks, and when the
 * log has grown. One child at a time does that.
 */
#ifndef OP_COLLECT_STORING_H
#define OP_COLLECT_STORING_H

#include "lib/collect/store_job.h"
#include "libdb/log_writer.h"

/* The positions count the bytes that the log's writer has written. */
struct op_storing {
	struct op_store_job job;
	u64 max_unstored; /* with more than this, the log is stored though nobody has asked */
	size_t part_bytes; /* as in struct op_store */
	u64 wanted;
	u64 tried; /* by the latest job */
	u64 stored;
};

/*
 * Each of these starts a job if one is due. An error means that the log stays as it is, which loses
 * nothing. Call the first after each write, and the second when ->job.result is readable.
 */
struct op_error *op_storing_follow(struct op_storing *storing, struct op_log_writer *writer);
struct op_error *op_storing_collect(struct op_storing *storing, struct op_log_writer *writer);
/* Asks for all that has been written so far to be stored. */
struct op_error *op_storing_request(struct op_storing *storing, struct op_log_writer *writer);
/* Stores a session that has ended, beside the recording of the next one. */
struct op_error *op_storing_finish_other(struct op_storing *storing,
					 const struct op_session_folder *folder);

/* Whether a store that someone has asked for is still under way. */
static inline bool op_storing_is_pending(const struct op_storing *storing)
{
	return op_store_job_runs(&storing->job) && storing->job.is_urgent;
}

/* Whether nobody need wait any longer who asked when ->wanted became @position. */
static inline bool op_storing_has_reached(const struct op_storing *storing, u64 position)
{
	return !op_storing_is_pending(storing) ||
		(storing->job.moment == OP_STORE_MEANWHILE &&
		 storing->stored >= MIN(position, storing->wanted));
}

/* Kills the job, unless it is for another session. The next call above may start it again. */
void op_storing_interrupt(struct op_storing *storing);
/* Does that, and forgets the session's positions. */
void op_storing_leave_session(struct op_storing *storing);
/* Does that too, and waits for a job for another session. */
void op_storing_deinit(struct op_storing *storing);

/* Says in @error, which may be NULL, where the samples are after a failure to store them. */
struct op_error *op_storing_explain(struct op_error *error);

#endif
