/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run that is being written to the current session of a session directory. */
#ifndef OP_COLLECT_RECORDING_H
#define OP_COLLECT_RECORDING_H

#include "lib/collect/collector.h"
#include "lib/collect/inspector.h"
#include "libdb/session_dir.h"

/*
 * The causes of loss that follow the module's own: a record that made no sense, a full perf ring,
 * and a session that stayed locked until the recorder's memory was full. The next two are what a
 * perf.data file tells of: a full ring, and samples that the hardware could not attribute.
 */
#define OP_LOSS_MALFORMED OP_NR_LOSSES
#define OP_LOSS_PERF_RING (OP_NR_LOSSES + 1)
#define OP_LOSS_LOCKED (OP_NR_LOSSES + 2)
#define OP_LOSS_PERF_RECORD (OP_NR_LOSSES + 3)
#define OP_LOSS_DROPPED (OP_NR_LOSSES + 4)
#define OP_LOSS_WAIT_RING (OP_NR_LOSSES + 5) /* a full perf ring, for records of the scheduler */
#define OP_NR_CAUSES (OP_NR_LOSSES + 6)

/* Their names, as sessions have them. */
extern const char *const op_loss_causes[OP_NR_CAUSES];

/* The events of waits.h come after the counters, and those of locks.h last. */
#define OP_FIRST_LOCK_EVENT (OP_MAX_COUNTERS + 3)
#define OP_MAX_RECORDED_EVENTS (OP_FIRST_LOCK_EVENT + 3)

/* While another program holds a lock on the session: how often to try, and how long at the end. */
#define OP_LOCK_RETRY_MS 100
#define OP_LAST_FLUSH_PATIENCE (20 * NSEC_PER_SEC)
/*
 * How long op_recording_close() may wait, once no more samples come, for other programs to close
 * the session.
 */
#define OP_CLOSE_PATIENCE_MS 2000

enum op_recording_stage {
	OP_RECORDING_CLOSED,
	OP_RECORDING_DRAFTED, /* it is to be a new session, and has not begun */
	OP_RECORDING_TO_APPEND, /* it is to add to the current session, and has not begun */
	OP_RECORDING_BEGUN,
};

struct op_recording {
	struct op_images images;
	struct op_collector collector;
	struct op_inspector *inspector;

	/* The source of samples keeps these up to date. Figures count from the run's start. */
	struct op_run run;
	struct op_event_row events[OP_MAX_RECORDED_EVENTS]; /* unused where there is no name */

	enum op_recording_stage stage;
	struct op_session_dir *session_dir;
	struct op_db_writer *writer; /* NULL while no session is open */
	u32 run_id;
	u32 event_ids[OP_MAX_RECORDED_EVENTS];
	s64 taken_at_flush;
	s64 unwritten_losses[OP_NR_CAUSES];
	OP_ARRAY(const char *) unwritten_notes;
	OP_ARRAY(struct op_stall_row)
	unwritten_stalls; /* their runs are filled in when they are written */
	bool looks_for_stalls;
	bool has_started; /* see op_recording_start_clock() */

	/*
	 * Reads the source's samples while a full collector is settled, as settling takes longer
	 * than the source's buffers last. It must not flush. May be NULL.
	 */
	struct op_error *(*keep_up)(void *context);
	void *keep_up_context;
	struct op_error *keep_up_error;

	s64 flush_interval;
	s64 next_flush; /* OP_FOR_EVER while no samples are taken */
	bool locked_out; /* the last try to write met another program's lock */
	s64 next_try;
	size_t max_held_bytes; /* how large the collector may grow meanwhile */
	bool overfull; /* the collector has passed that size, so new samples count as lost */
};

/*
 * Forks; see op_inspector_create(). @keep is the collector's option. Deinit must follow in any
 * case.
 *
 * A recording then goes through prepare, begin, any number of flushes, and close. After close, it
 * can be prepared again.
 */
struct op_error *op_recording_init(struct op_recording *recording, unsigned int keep);
/* Does not flush. If the recording has not begun, every session keeps the contents that it had. */
void op_recording_deinit(struct op_recording *recording);

/*
 * Opens a draft or, with @append, the current session if there is one. This does all that is slow
 * or likely to fail, but changes the contents of no session yet. @session_dir must outlive the
 * recording.
 */
struct op_error *op_recording_prepare(struct op_recording *recording,
				      struct op_session_dir *session_dir, bool append);
/*
 * Makes the draft the current session, or adds the run to the session that is appended to. Call
 * this once there is something to record. It does nothing the second time.
 */
struct op_error *op_recording_begin(struct op_recording *recording);
/*
 * After close: saves the session as @name, or with NULL drops it, and begins a new one. If that is
 * turned down, *@refusal gets the reason, and the recording goes on in the old session.
 */
struct op_error *op_recording_start_over(struct op_recording *recording, const char *name,
					 struct op_error **refusal);

/* Makes the run's times count from @time. Call it before the run's first sample. */
static inline void op_recording_start_clock(struct op_recording *recording, s64 time)
{
	recording->collector.start_time = time;
	recording->has_started = true;
}

/* Starts the schedule of flushes from its beginning, or stops it. At first it is stopped. */
void op_recording_set_sampling(struct op_recording *recording, bool is_sampling);
/*
 * Returns when to flush next, as a time of op_now(): by the schedule, to try a lock again, or at
 * once if memory is short. Returns OP_FOR_EVER if no flush is planned.
 */
s64 op_recording_flush_time(const struct op_recording *recording);
/*
 * Writes the samples, losses, notes and figures in one transaction, and settles a full collector.
 * It never waits for another program's lock. If there is one, the samples stay in memory and
 * ->locked_out is set; call this again until that is clear. A session that someone has
 * removed is written again.
 */
struct op_error *op_recording_flush(struct op_recording *recording);
/*
 * Takes the session's lock if it is free, and keeps it until the next flush. Returns whether it has
 * the lock, and sets ->locked_out otherwise.
 */
bool op_recording_lock(struct op_recording *recording);
/* Waits, within reason, for all the names that can be had. */
struct op_error *op_recording_await_names(struct op_recording *recording);
/*
 * Flushes and ends the run. The next flush adds another run to the session. Call
 * op_recording_lock() first, until it succeeds.
 */
struct op_error *op_recording_next_run(struct op_recording *recording);
/*
 * Does the last flush, and closes the session. If the session is locked, a copy of it gets the
 * samples, and the error says where that copy is.
 *
 * Programs that have the session open prevent its compaction, and get @patience_ms to close it. A
 * failure to compact loses nothing, and goes to *@trouble, which the caller destroys.
 */
struct op_error *op_recording_close(struct op_recording *recording, int patience_ms,
				    struct op_error **trouble);

/*
 * Counts @samples as taken and lost, unless the loss is one of waits. @cause is an enum op_loss or
 * one of OP_LOSS_* above.
 */
void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples);

/*
 * A source asks this before it resolves a sample. If it returns true, a lock has kept the samples
 * in memory until that was full, and this one has been counted as lost.
 */
static inline bool op_recording_turns_away(struct op_recording *recording)
{
	if (recording->overfull)
		op_recording_lose(recording, OP_LOSS_LOCKED, 1);
	return recording->overfull;
}

/* Counts a sample as taken, and otherwise does what op_collector_add() does. */
static inline u32 op_recording_add(struct op_recording *recording, const struct op_sample *sample)
{
	recording->run.taken++;
	return op_collector_add(&recording->collector, sample);
}

/* The same for op_collector_add_plain(). */
static inline u32 op_recording_add_plain(struct op_recording *recording,
					 const struct op_plain_sample *sample, const u32 *pieces,
					 u32 nr_pieces)
{
	recording->run.taken++;
	return op_collector_add_plain(&recording->collector, sample, pieces, nr_pieces);
}

/* The same for op_collector_add_again(). */
static inline bool op_recording_add_again(struct op_recording *recording, u32 number, u32 cpu,
					  s64 time)
{
	if (!op_collector_add_again(&recording->collector, number, cpu, time))
		return false;
	recording->run.taken++;
	return true;
}

/* Adds a warning that every report of the session will show. @text is copied. */
void op_recording_note(struct op_recording *recording, const char *text);

#endif
