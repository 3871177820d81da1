/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run that is being written to the current session of a session directory. */
#ifndef OP_COLLECT_RECORDING_H
#define OP_COLLECT_RECORDING_H

#include "lib/collect/collector.h"
#include "lib/collect/inspector.h"
#include "libdb/layout.h"

/* Beside the module's causes of loss: the recorder could not make sense of a sample. */
#define OP_LOSS_MALFORMED OP_NR_LOSSES
#define OP_LOSS_PERF_RING (OP_NR_LOSSES + 1)
#define OP_NR_CAUSES (OP_NR_LOSSES + 2)

/*
 * A flush costs as much for a stack that was seen once as for one that was seen often, so the time
 * between flushes doubles. It is also the most that a crash can cost.
 */
#define OP_FIRST_FLUSH_SECONDS 5
#define op_next_flush_seconds(seconds) MIN(2 * (seconds), 30)

struct op_recording {
	struct op_images images;
	struct op_collector collector;
	struct op_inspector *inspector;

	/* The source of samples keeps these up to date. Figures count from the session's opening.
	 */
	struct op_run run;
	struct op_event_row events[OP_MAX_COUNTERS]; /* unused where there is no name */

	struct op_db_writer *writer; /* NULL while no session is open */
	u32 run_id;
	u32 event_ids[OP_MAX_COUNTERS];
	s64 unwritten_losses[OP_NR_CAUSES];
	OP_ARRAY(const char *) unwritten_notes;
};

/* Forks; see op_inspector_create(). Deinit must follow in any case. */
struct op_error *op_recording_init(struct op_recording *recording, unsigned int keep);
void op_recording_deinit(struct op_recording *recording);

struct op_error *op_recording_open(struct op_recording *recording, struct op_layout *layout);
struct op_error *op_recording_flush(struct op_recording *recording);
/* Waits, within reason, for all the names that can be had. */
struct op_error *op_recording_await_names(struct op_recording *recording);
/* Flushes, and ends the run. The next flush adds another. */
struct op_error *op_recording_next_run(struct op_recording *recording);
/* The last flush. *@trouble gets a failure to compact the file, which loses nothing. */
struct op_error *op_recording_close(struct op_recording *recording, struct op_error **trouble);

static inline bool op_recording_add(struct op_recording *recording, const struct op_sample *sample)
{
	recording->run.taken++;
	return op_collector_add(&recording->collector, sample);
}
void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples);
/* A warning for every report of the session. */
void op_recording_note(struct op_recording *recording, const char *text);

#endif
