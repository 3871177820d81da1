/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A child that stores a session's log, while its recorder goes on reading samples. It dies with the
 * recorder.
 */
#ifndef OP_COLLECT_STORE_JOB_H
#define OP_COLLECT_STORE_JOB_H

#include "libdb/store.h"

/* Set @result to -1 at first. */
struct op_store_job {
	int result; /* readable once the child is done; -1 without a child */
	pid_t pid;
	int pidfd;
	bool is_urgent; /* otherwise it runs at the lowest priority */
	enum op_store_moment moment;
};

static inline bool op_store_job_runs(const struct op_store_job *job)
{
	return job->result >= 0;
}

/* The child shares the lock of @folder until it ends, and dies with the caller. */
struct op_error *op_store_job_start(struct op_store_job *job,
				    const struct op_session_folder *folder,
				    const struct op_store *store, bool is_urgent);
/* Waits for the child, and returns its error. */
struct op_error *op_store_job_finish(struct op_store_job *job);
/* Kills the child, if there is one. What it has not committed stays in the log. */
void op_store_job_cancel(struct op_store_job *job);

#endif
