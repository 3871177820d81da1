/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One run, as its source of samples fills it in. recorder.h writes it to a session directory. A
 * source that is a file itself builds it straight into a session in memory.
 */
#ifndef OP_COLLECT_RECORDING_H
#define OP_COLLECT_RECORDING_H

#include "lib/collect/code_keeper.h"
#include "lib/collect/inspector.h"

/*
 * The causes of loss that follow the module's own: a record that made no sense, and a full perf
 * ring. The next two are what a perf.data file tells of: a full ring, and samples that the hardware
 * could not attribute.
 */
#define OP_LOSS_MALFORMED OP_NR_LOSSES
#define OP_LOSS_PERF_RING (OP_NR_LOSSES + 1)
#define OP_LOSS_PERF_RECORD (OP_NR_LOSSES + 2)
#define OP_LOSS_DROPPED (OP_NR_LOSSES + 3)
#define OP_LOSS_WAIT_RING (OP_NR_LOSSES + 4) /* a full perf ring, for records of the scheduler */
#define OP_NR_CAUSES (OP_NR_LOSSES + 5)

/* The events of waits.h come after the counters, then those of locks.h, spans.h and memory.h. */
#define OP_FIRST_LOCK_EVENT (OP_MAX_COUNTERS + 3)
#define OP_FIRST_SPAN_EVENT (OP_FIRST_LOCK_EVENT + 3)
#define OP_FIRST_MEMORY_EVENT (OP_FIRST_SPAN_EVENT + 3)
#define OP_MAX_RECORDED_EVENTS (OP_FIRST_MEMORY_EVENT + 4)

/* To begin one, zero it and set up its collector. */
struct op_recording {
	struct op_images images;
	struct op_collector collector;
	struct op_inspector *inspector; /* only a recorder has one */
	struct op_code_keeper code_keeper; /* only a recorder uses it */

	/* The source keeps these up to date. Figures count from the run's start. */
	struct op_run run;
	struct op_event_row events[OP_MAX_RECORDED_EVENTS]; /* unused where there is no name */

	s64 drained_at; /* the op_now() up to which it has all samples, while those are taken */

	s64 unwritten_losses[OP_NR_CAUSES];
	bool looks_for_stalls;
	bool has_started; /* see op_recording_start_clock() */
};

void op_recording_deinit(struct op_recording *recording);

/* Makes the run's times count from @time. Call it before the run's first sample. */
static inline void op_recording_start_clock(struct op_recording *recording, s64 time)
{
	recording->collector.start_time = time;
	recording->has_started = true;
}

/* Counts a sample as taken, and otherwise does what op_collector_add() does. */
static inline bool op_recording_add(struct op_recording *recording, const struct op_sample *sample)
{
	recording->run.taken += 1 + (s64)sample->copies;
	return op_collector_add(&recording->collector, sample);
}

/*
 * Counts @samples as taken and lost, unless the loss is one of waits. @cause is an enum op_loss or
 * one of OP_LOSS_* above.
 */
void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples);
/* Adds a warning that every report of the session will show. @text is copied. */
void op_recording_note(struct op_recording *recording, const char *text);
/* The run of @stall is not used. */
void op_recording_add_stall(struct op_recording *recording, const struct op_stall_row *stall);

/*
 * Completes the collector's records for the next write. @events are by counter, and those without a
 * name are left out.
 */
void op_recording_encode(struct op_recording *recording, const struct op_event_row *events,
			 size_t nr_events);
/* Makes the record of the run anew, after its figures have changed. */
void op_recording_encode_run(struct op_recording *recording, const struct op_event_row *events,
			     size_t nr_events);
/*
 * Adds the recording, of which nothing has been written, to @session as one more run. It can then
 * only be ended. Of @events, this leaves out those without interrupts too.
 */
struct op_error *op_recording_build(struct op_recording *recording, struct op_event_row *events,
				    size_t nr_events, struct op_session *session);

#endif
