// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/host.h"
#include "lib/collect/recording.h"

/*
 * A flush costs as much for a stack that was seen once as for one that was seen often, so the time
 * between flushes doubles. A crash loses at most the samples of that time.
 */
#define FIRST_FLUSH_INTERVAL (5 * NSEC_PER_SEC)
#define LONGEST_FLUSH_INTERVAL (30 * NSEC_PER_SEC)

const char *const op_loss_causes[OP_NR_CAUSES] = {
	[OP_LOSS_CPU_BUFFER] = "cpu_buffer_overflow",
	[OP_LOSS_INVALID] = "invalid_address",
	[OP_LOSS_MALFORMED] = "malformed_record",
	[OP_LOSS_PERF_RING] = "ring_overflow",
	[OP_LOSS_PERF_RECORD] = "perf_record_overflow",
	[OP_LOSS_DROPPED] = "dropped_by_hardware",
	[OP_LOSS_LOCKED] = "session_locked",
	[OP_LOSS_WAIT_BUFFER] = OP_WAIT_LOSS_PREFIX "buffer_overflow",
	[OP_LOSS_WAIT_RING] = OP_WAIT_LOSS_PREFIX "ring_overflow",
	[OP_LOSS_THREAD_TABLE] = OP_WAIT_LOSS_PREFIX "thread_table_full",
	[OP_LOSS_WAKER_TABLE] = OP_WAIT_LOSS_PREFIX "waker_table_full",
	[OP_LOSS_LOCK_TABLE] = OP_WAIT_LOSS_PREFIX "lock_table_full",
};

struct op_error *op_recording_init(struct op_recording *recording, unsigned int keep)
{
	*recording = (struct op_recording){ .next_flush = OP_FOR_EVER,
					    .max_held_bytes = 3UL * OP_COLLECTOR_MAX_BYTES };
	/* Each file that waits to be read takes a descriptor, and so does each event of a CPU. */
	op_allow_many_files();
	if (!op_collector_init(&recording->collector, &recording->images, keep) ||
	    !op_host_describe(&recording->run, &recording->images.strings))
		return op_error_no_memory();
	return op_inspector_create(&recording->images, &recording->inspector);
}

static void close_writer(struct op_recording *recording)
{
	/* Opening the session gave it a log and indexes, which a finished one does not have. */
	if (recording->stage == OP_RECORDING_TO_APPEND)
		op_error_destroy(op_db_writer_finish(recording->writer));
	op_db_writer_destroy(recording->writer);
	recording->writer = NULL;
	/* If this fails, the next recording removes the draft. */
	if (recording->stage == OP_RECORDING_DRAFTED)
		op_error_destroy(op_session_dir_drop_draft(recording->session_dir));
	recording->stage = OP_RECORDING_CLOSED;
}

void op_recording_deinit(struct op_recording *recording)
{
	close_writer(recording);
	op_inspector_destroy(recording->inspector);
	op_collector_deinit(&recording->collector);
	op_images_deinit(&recording->images);
	free(recording->unwritten_notes.items);
	free(recording->unwritten_stalls.items);
}

void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples)
{
	if (!op_starts_with(op_loss_causes[cause], OP_WAIT_LOSS_PREFIX))
		recording->run.taken += samples;
	recording->unwritten_losses[cause] += samples;
}

void op_recording_note(struct op_recording *recording, const char *text)
{
	text = op_strings_add(&recording->images.strings, text);
	if (text)
		op_array_push(&recording->unwritten_notes, text);
}

static void write_run(struct op_recording *recording)
{
	recording->run.updated = time(NULL);
	recording->run_id = op_db_put_run(recording->writer, recording->run_id, &recording->run);
	for (int i = 0; i < OP_MAX_RECORDED_EVENTS; i++) {
		recording->events[i].run = recording->run_id;
		if (recording->events[i].name)
			recording->event_ids[i] = op_db_put_event(
				recording->writer, recording->event_ids[i], &recording->events[i]);
	}
}

static void begin_run(struct op_recording *recording)
{
	recording->run.started = time(NULL);
	recording->collector.start_time = op_now();
	recording->has_started = false;
	recording->run.taken = 0;
	recording->taken_at_flush = 0;
	recording->run.finished = false;
	recording->run_id = 0;
	memset(recording->event_ids, 0, sizeof(recording->event_ids));
}

static struct op_error *open_session(struct op_recording *recording, bool is_new)
{
	struct op_session_dir *session_dir = recording->session_dir;
	struct op_error *err = is_new ?
		op_session_dir_open_draft(session_dir, &recording->writer) :
		op_session_dir_open_current(session_dir, &recording->writer);

	if (err)
		return err;
	recording->stage = is_new ? OP_RECORDING_DRAFTED : OP_RECORDING_TO_APPEND;
	recording->collector.has_all_rows = op_db_writer_is_first(recording->writer);
	op_db_writer_set_patience(recording->writer, 0);
	begin_run(recording);
	return is_new ? op_recording_flush(recording) : NULL;
}

struct op_error *op_recording_prepare(struct op_recording *recording,
				      struct op_session_dir *session_dir, bool append)
{
	recording->session_dir = session_dir;
	if (append && op_dir_has(session_dir->samples, OP_CURRENT))
		return open_session(recording, false);
	return op_session_dir_check_rotation(session_dir) ?: open_session(recording, true);
}

struct op_error *op_recording_begin(struct op_recording *recording)
{
	struct op_error *err = NULL;

	if (recording->stage == OP_RECORDING_DRAFTED)
		err = op_session_dir_adopt_draft(recording->session_dir, OP_PREVIOUS);
	else if (recording->stage == OP_RECORDING_TO_APPEND)
		err = op_recording_flush(recording);
	if (!err)
		recording->stage = OP_RECORDING_BEGUN;
	return err;
}

static struct op_error *check_saving(struct op_session_dir *session_dir, const char *name)
{
	if (op_dir_has(session_dir->samples, OP_CURRENT))
		return op_session_dir_check_name(session_dir, name);
	return op_error_hint(op_error_new("%s/" OP_CURRENT
					  " was moved away, so it is not saved as %s",
					  session_dir->samples_path, name),
			     "its samples are in the folder that it was moved to");
}

struct op_error *op_recording_start_over(struct op_recording *recording, const char *name,
					 struct op_error **refusal)
{
	struct op_session_dir *session_dir = recording->session_dir;
	struct op_error *err = open_session(recording, true);

	if (err)
		return err;
	*refusal = name ? check_saving(session_dir, name) : NULL;
	*refusal = *refusal ?: op_session_dir_adopt_draft(session_dir, name);
	if (!*refusal) {
		recording->stage = OP_RECORDING_BEGUN;
		return NULL;
	}
	close_writer(recording);
	op_collector_forget_session(&recording->collector);
	return op_recording_prepare(recording, session_dir, true) ?: op_recording_begin(recording);
}

bool op_recording_lock(struct op_recording *recording)
{
	recording->locked_out = !op_db_try_begin(recording->writer);
	recording->next_try = op_now() + OP_LOCK_RETRY_MS * NSEC_PER_MSEC;
	return !recording->locked_out;
}

static void bound_memory(struct op_recording *recording)
{
	if (recording->overfull ||
	    op_collector_bytes(&recording->collector) <= recording->max_held_bytes)
		return;
	recording->overfull = true;
	op_recording_note(
		recording,
		"samples were lost, as another program kept the session locked until the recorder's memory was full");
}

void op_recording_set_sampling(struct op_recording *recording, bool is_sampling)
{
	recording->flush_interval = FIRST_FLUSH_INTERVAL;
	recording->next_flush = is_sampling ? op_now() + FIRST_FLUSH_INTERVAL : OP_FOR_EVER;
}

s64 op_recording_flush_time(const struct op_recording *recording)
{
	if (recording->locked_out)
		return recording->next_try;
	return op_collector_is_full(&recording->collector) ? 0 : recording->next_flush;
}

/* JITs are asked for their names on the same schedule, as they may end before we do. */
static struct op_error *advance_schedule(struct op_recording *recording)
{
	s64 now = op_now();

	if (now < recording->next_flush || recording->run.finished)
		return NULL;
	recording->flush_interval = MIN(2 * recording->flush_interval, LONGEST_FLUSH_INTERVAL);
	recording->next_flush = now + recording->flush_interval;
	return op_inspector_ask_processes(recording->inspector, recording->run.started);
}

static void write_losses_and_notes(struct op_recording *recording)
{
	for (int cause = 0; cause < OP_NR_CAUSES; cause++) {
		struct op_loss_row loss = { recording->run_id, op_loss_causes[cause],
					    recording->unwritten_losses[cause] };

		if (loss.samples)
			op_db_add_loss(recording->writer, &loss);
		recording->unwritten_losses[cause] = 0;
	}
	op_array_for_each(note, &recording->unwritten_notes)
		op_db_add_note(recording->writer, *note);
	recording->unwritten_notes.count = 0;
}

static void write_stalls(struct op_recording *recording)
{
	op_array_for_each(stall, &recording->unwritten_stalls) {
		stall->run = recording->run_id;
		op_db_add_stall(recording->writer, stall);
	}
	recording->unwritten_stalls.count = 0;
}

/* Under a flood of samples, the rest waits in the source, which counts what it loses. */
static void keep_up(void *context)
{
	struct op_recording *recording = context;

	if (!recording->keep_up_error && !op_collector_is_full(&recording->collector))
		recording->keep_up_error = recording->keep_up(recording->keep_up_context);
}

/* Samples that come after the end of a run are not of this run, and so must stay in the source. */
static struct op_error *settle(struct op_recording *recording)
{
	bool ends_run = recording->run.finished;
	struct op_settling how = { .keep_up = recording->keep_up && !ends_run ? keep_up : NULL,
				   .context = recording };

	/*
	 * Settling costs twice as much as all else. A session with times grows with its run in any
	 * case, so there it can wait until the workload is over.
	 */
	if (!ends_run && recording->collector.keeps_times) {
		op_collector_set_aside(&recording->collector, recording->writer);
		return NULL;
	}
	recording->keep_up_error = NULL;
	op_collector_settle(&recording->collector, recording->writer, ends_run, &how);
	return recording->keep_up_error;
}

/* One transaction, so that taken equals stored plus lost whenever anyone looks. */
static struct op_error *write_all(struct op_recording *recording)
{
	struct op_error *err = NULL;

	if (!op_recording_lock(recording)) {
		bound_memory(recording);
		return NULL;
	}
	recording->overfull = false;
	if (!recording->run_id)
		write_run(recording);
	recording->run.taken -=
		op_collector_flush(&recording->collector, recording->writer, recording->event_ids);
	recording->taken_at_flush = recording->run.taken;
	write_losses_and_notes(recording);
	write_stalls(recording);
	write_run(recording);
	if (recording->run.finished || op_collector_is_full(&recording->collector))
		err = settle(recording);
	return op_error_first(op_db_commit(recording->writer), err) ?: advance_schedule(recording);
}

struct op_error *op_recording_flush(struct op_recording *recording)
{
	struct op_error *err;

	if (recording->stage != OP_RECORDING_BEGUN || !op_db_writer_is_removed(recording->writer) ||
	    !op_recording_lock(recording))
		return write_all(recording);
	/* Our descriptor keeps a removed file alive, so all that it holds can be copied. */
	op_recording_note(
		recording,
		"this session was removed while it was recorded, and has been written again whole");
	err = write_all(recording);
	return err ?: op_session_dir_restore(recording->session_dir, &recording->writer);
}

struct op_error *op_recording_await_names(struct op_recording *recording)
{
	return op_inspector_await_names(recording->inspector, recording->run.started);
}

struct op_error *op_recording_next_run(struct op_recording *recording)
{
	struct op_error *err;

	recording->run.finished = true;
	err = op_recording_flush(recording);
	begin_run(recording);
	return err;
}

static struct op_error *finish(struct op_recording *recording, int patience_ms,
			       struct op_error **trouble)
{
	struct op_error *err = op_recording_flush(recording);

	op_db_writer_set_patience(recording->writer, patience_ms);
	*trouble = err ? NULL : op_db_writer_finish(recording->writer);
	return err;
}

static struct op_error *finish_in_copy(struct op_recording *recording, int patience_ms,
				       struct op_error **trouble)
{
	s64 unwritten = recording->run.taken - recording->taken_at_flush;
	struct op_error *err = op_error_new("another program kept %s/" OP_CURRENT
					    " locked, so it lacks the last %" PRId64 " samples",
					    recording->session_dir->samples_path, unwritten);
	char name[OP_NUMBERED_NAME_SIZE];
	struct op_error *failure =
		op_session_dir_rescue(recording->session_dir, &recording->writer, name);

	if (!failure && !op_recording_lock(recording))
		failure = op_db_writer_locked_out(recording->writer);
	failure = failure ?: finish(recording, patience_ms, trouble);
	if (!failure)
		return op_error_hint(err, "a copy has them all: opreport session:%s", name);
	err = op_error_hint(err, "they are lost, as no copy could be made: %s", failure->message);
	op_error_destroy(failure);
	return err;
}

struct op_error *op_recording_close(struct op_recording *recording, int patience_ms,
				    struct op_error **trouble)
{
	struct op_error *err = op_recording_await_names(recording);

	*trouble = NULL;
	op_inspector_give_up(recording->inspector);
	recording->run.finished = true;
	if (!err)
		err = op_recording_lock(recording) ?
			finish(recording, patience_ms, trouble) :
			finish_in_copy(recording, patience_ms, trouble);
	close_writer(recording);
	op_collector_forget_session(&recording->collector);
	return err;
}
