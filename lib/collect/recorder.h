/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes a recording to the log of the current session of a session directory. */
#ifndef OP_COLLECT_RECORDER_H
#define OP_COLLECT_RECORDER_H

#include "lib/collect/image_filter.h"
#include "lib/collect/recording.h"
#include "lib/collect/storing.h"
#include "libdb/session_dir.h"

/* How long op_recorder_close() may wait for other programs to close the session. */
#define OP_CLOSE_PATIENCE_MS 2000

enum op_recorder_stage {
	OP_RECORDER_CLOSED,
	OP_RECORDER_DRAFTED, /* it is to make a new session, and has not begun */
	OP_RECORDER_TO_APPEND, /* it is to add to the current session, and has not begun */
	OP_RECORDER_BEGUN,
};

/* For a run with a keep_ns. Its log is not stored, but drops what is older than that. */
struct op_recorder_ring {
	/* The caller sets these three. */
	bool is_idle; /* the machine is, so the disk may rest */
	s64 pinned; /* the window before this time is to stay; or OP_FOR_EVER */
	bool keeps_segment; /* until op_recorder_save_window() */

	bool was_busy; /* in this segment */
	s64 segment_began;
	bool is_stopped;
	bool has_stopped; /* in this segment, which is then to end */
	s64 next_try; /* after the disk was full, it gets nothing before this time */
};

struct op_recorder {
	struct op_recording recording;
	struct op_image_filter filter;
	struct op_storing storing;
	struct op_recorder_ring ring;
	size_t segment_bytes; /* a segment ends once it, or the collector's tables, are so large */

	enum op_recorder_stage stage;
	struct op_session_dir *session_dir;
	struct op_log_writer *writer; /* NULL while no session is open */
	u64 last_figures; /* a checksum of the run's record in the last write */
	/* What the segment has taken over from the one before, in the collector's tables and on
	 * disk. */
	size_t carried_bytes;
	size_t carried_size;

	s64 next_flush; /* OP_FOR_EVER while no samples are taken */
	s64 next_ask;
	s64 ask_interval;
};

/*
 * Forks; see op_inspector_create(). @keep is the collector's option. Deinit must follow in any
 * case.
 *
 * A recorder then goes through prepare, begin, any number of flushes, and close.
 */
struct op_error *op_recorder_init(struct op_recorder *recorder, unsigned int keep);
/* Does not flush. If the recorder has not begun, every session keeps the contents that it had. */
void op_recorder_deinit(struct op_recorder *recorder);

/*
 * Opens a draft or, with @append, the current session if there is one. This does all that is slow
 * or likely to fail, but changes the contents of no session yet. @session_dir must outlive the
 * recorder, and the recording must have its events.
 */
struct op_error *op_recorder_prepare(struct op_recorder *recorder,
				     struct op_session_dir *session_dir, bool append);
/*
 * Makes the draft the current session, or adds the run to the session that is appended to. Call
 * this once there is something to record. It does nothing the second time.
 */
struct op_error *op_recorder_begin(struct op_recorder *recorder);

/* Starts or stops the schedule of flushes. At first it is stopped. */
void op_recorder_set_sampling(struct op_recorder *recorder, bool is_sampling);
/* Returns when to flush next, as a time of op_now(), or OP_FOR_EVER. */
s64 op_recorder_flush_time(const struct op_recorder *recorder);
/*
 * Adds the samples, names, losses, notes and figures to the log, where reports find them. A session
 * that someone has removed is written again. After an error, the recorder can only be ended.
 */
struct op_error *op_recorder_flush(struct op_recorder *recorder);
/* Waits, within reason, for all the names that can be had. The next flush has all code too. */
struct op_error *op_recorder_await_names(struct op_recorder *recorder);
/* Flushes and ends the run. The next flush adds another run to the session. */
struct op_error *op_recorder_next_run(struct op_recorder *recorder);

/*
 * Saves the window of a flight recorder as @name, up to the last flush. A job of ->storing then
 * stores it. If that is turned down, *@refusal gets the reason, and the recording goes on.
 */
struct op_error *op_recorder_save_window(struct op_recorder *recorder, const char *name,
					 struct op_error **refusal);

/* Waits longer for names, and does the last flush. One of the next two must follow. */
struct op_error *op_recorder_conclude(struct op_recorder *recorder, bool wants_names);
/*
 * Stores the log, and closes the session. Programs that have it open keep it from becoming one
 * file, and get @patience_ms to close it. That loses nothing, and goes to *@trouble, which the
 * caller destroys.
 */
struct op_error *op_recorder_close(struct op_recorder *recorder, int patience_ms,
				   struct op_error **trouble);
/*
 * Saves the session as @name, or with NULL drops it, and begins a new one. A job of ->storing then
 * stores the saved one. If any of that is turned down, *@refusal gets the reason, and the recording
 * goes on.
 */
struct op_error *op_recorder_start_over(struct op_recorder *recorder, const char *name,
					struct op_error **refusal);

#endif
