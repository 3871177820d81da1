// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/storing.h"

/* How long a session that was saved waits for its readers, to be left as one file. */
#define SAVE_PATIENCE_MS 2000

struct op_error *op_storing_explain(struct op_error *error)
{
	return error ?
		op_error_hint(error,
			      "no sample is lost: reports read them from the log in that folder") :
		NULL;
}

struct op_error *op_storing_follow(struct op_storing *storing, struct op_log_writer *writer)
{
	struct op_store store = { .moment = OP_STORE_MEANWHILE, .part_bytes = storing->part_bytes };
	bool is_wanted = storing->wanted > storing->stored;
	struct op_error *err;

	/* Without privileges, a job that has lowered its priority cannot get it back. */
	if (is_wanted && !op_storing_is_pending(storing))
		op_store_job_cancel(&storing->job);
	if (op_store_job_runs(&storing->job) ||
	    (!is_wanted && writer->written - storing->tried < storing->max_unstored))
		return NULL;
	storing->tried = writer->written;
	err = op_store_job_start(&storing->job, &writer->folder, &store, is_wanted);
	if (err)
		storing->wanted = 0;
	return op_storing_explain(err);
}

struct op_error *op_storing_collect(struct op_storing *storing, struct op_log_writer *writer)
{
	struct op_error *err = op_store_job_finish(&storing->job);

	op_log_writer_note_store(writer);
	if (err) {
		storing->wanted = 0;
		return op_storing_explain(err);
	}
	if (storing->job.moment == OP_STORE_MEANWHILE)
		storing->stored = storing->tried;
	return op_storing_follow(storing, writer);
}

struct op_error *op_storing_request(struct op_storing *storing, struct op_log_writer *writer)
{
	storing->wanted = writer->written;
	return op_storing_follow(storing, writer);
}

static void await_other(struct op_storing *storing)
{
	if (op_store_job_runs(&storing->job))
		op_error_destroy(op_store_job_finish(&storing->job));
}

struct op_error *op_storing_finish_other(struct op_storing *storing,
					 const struct op_session_folder *folder)
{
	struct op_store store = { .moment = OP_STORE_LAST, .patience_ms = SAVE_PATIENCE_MS };

	await_other(storing);
	return op_storing_explain(op_store_job_start(&storing->job, folder, &store, true));
}

void op_storing_interrupt(struct op_storing *storing)
{
	if (storing->job.moment == OP_STORE_MEANWHILE)
		op_store_job_cancel(&storing->job);
}

void op_storing_leave_session(struct op_storing *storing)
{
	op_storing_interrupt(storing);
	storing->wanted = storing->tried = storing->stored = 0;
}

void op_storing_deinit(struct op_storing *storing)
{
	op_storing_leave_session(storing);
	await_other(storing);
}
