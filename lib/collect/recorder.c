// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/file.h"
#include "lib/collect/definitions.h"
#include "lib/collect/host.h"
#include "lib/collect/recorder.h"
#include "libdb/fields.h"
#include "libdb/log_ring.h"

/* With the time that the disk takes, a crash then loses at most a second. */
#define FLUSH_INTERVAL (800 * NSEC_PER_MSEC)
/* The window of a flight recorder is at most one of its segments longer than was asked. */
#define SEGMENTS_IN_WINDOW 4
/* opcontrol takes the daemon for hung after 15 seconds without an answer. */
#define PATIENCE_FOR_NAMES (12 * NSEC_PER_SEC)
#define PAUSE_AFTER_FULL_DISK (5 * NSEC_PER_SEC)
#define MAX_HELD_BYTES (1 << 20)
#define SEGMENT_BYTES (16 << 20)
/*
 * A session with times grows with its run in any case, and a workload should not have to share the
 * machine with the builder. So its log may grow much further before it is stored.
 */
#define MAX_UNSTORED (32 << 20)
#define MAX_UNSTORED_WITH_TIMES (256 << 20)
/* JITs are asked for their names now and then, as they may end before we do. */
#define FIRST_ASK_INTERVAL (5 * NSEC_PER_SEC)
#define LONGEST_ASK_INTERVAL (30 * NSEC_PER_SEC)

struct op_error *op_recorder_init(struct op_recorder *recorder, unsigned int keep)
{
	struct op_recording *recording = &recorder->recording;

	*recorder = (struct op_recorder){ .storing.job.result = -1,
					  .ring.pinned = OP_FOR_EVER,
					  .segment_bytes = SEGMENT_BYTES,
					  .next_flush = OP_FOR_EVER };
	/* Each file that waits to be read takes a descriptor, and so does each event of a CPU. */
	op_allow_many_files();
	if (!op_collector_init(&recording->collector, &recording->images, keep) ||
	    !op_host_describe(&recording->run, &recording->images.strings))
		return op_error_no_memory();
	/* Otherwise, faults on these pages are a fifth of our work in a run's first second. */
	explicit_bzero(recording->collector.memo->places,
		       sizeof(recording->collector.memo->places));
	recording->collector.tick_ns = OP_FINEST_TICK_NS;
	return op_inspector_create(&recording->images, &recording->inspector);
}

static void leave_session(struct op_recorder *recorder)
{
	struct op_store store = { .moment = OP_STORE_LAST, .patience_ms = OP_CLOSE_PATIENCE_MS };

	if (recorder->stage == OP_RECORDER_CLOSED)
		return;
	op_storing_leave_session(&recorder->storing);
	/* Opening the session has put it in WAL mode. */
	if (recorder->stage == OP_RECORDER_TO_APPEND)
		op_error_destroy(op_store_log(&recorder->writer->folder, &store) ?: store.trouble);
	op_log_writer_destroy(recorder->writer);
	recorder->writer = NULL;
	/* If this fails, the next recording removes the draft. */
	if (recorder->stage == OP_RECORDER_DRAFTED)
		op_error_destroy(op_session_dir_drop_draft(recorder->session_dir));
	recorder->stage = OP_RECORDER_CLOSED;
	op_collector_forget_session(&recorder->recording.collector);
	op_code_keeper_forget_session(&recorder->recording.code_keeper);
	recorder->carried_bytes = recorder->carried_size = 0;
}

void op_recorder_deinit(struct op_recorder *recorder)
{
	leave_session(recorder);
	if (recorder->session_dir)
		op_storing_deinit(&recorder->storing);
	op_recording_deinit(&recorder->recording);
}

static void begin_run(struct op_recording *recording)
{
	recording->run.log_key = op_log_new_key();
	recording->run.started = time(NULL);
	recording->run.taken = 0;
	recording->run.finished = false;
	recording->collector.start_time = op_now();
	recording->has_started = false;
}

static struct op_error *open_session(struct op_recorder *recorder, bool is_new)
{
	struct op_session_dir *session_dir = recorder->session_dir;
	struct op_error *err = is_new ?
		op_session_dir_open_draft(session_dir, &recorder->writer) :
		op_session_dir_open(session_dir, OP_CURRENT, &recorder->writer);

	if (err)
		return err;
	recorder->stage = is_new ? OP_RECORDER_DRAFTED : OP_RECORDER_TO_APPEND;
	begin_run(&recorder->recording);
	recorder->ring.segment_began = op_now();
	return is_new ? op_recorder_flush(recorder) : NULL;
}

struct op_error *op_recorder_prepare(struct op_recorder *recorder,
				     struct op_session_dir *session_dir, bool append)
{
	recorder->session_dir = session_dir;
	recorder->storing.max_unstored =
		recorder->recording.collector.keeps_times ? MAX_UNSTORED_WITH_TIMES : MAX_UNSTORED;
	if (recorder->recording.run.keep_ns)
		recorder->storing.max_unstored = UINT64_MAX;
	if (append && op_dir_has(session_dir->samples, OP_CURRENT))
		return open_session(recorder, false);
	return op_session_dir_check_rotation(session_dir) ?: open_session(recorder, true);
}

struct op_error *op_recorder_begin(struct op_recorder *recorder)
{
	struct op_error *err = NULL;

	if (recorder->stage == OP_RECORDER_DRAFTED)
		err = op_session_dir_adopt_draft(recorder->session_dir, OP_PREVIOUS);
	else if (recorder->stage == OP_RECORDER_TO_APPEND)
		err = op_recorder_flush(recorder);
	if (!err)
		recorder->stage = OP_RECORDER_BEGUN;
	return err;
}

static s64 next_flush(const struct op_recorder *recorder)
{
	s64 keep_ns = recorder->recording.run.keep_ns;

	return op_now() + MIN(keep_ns / SEGMENTS_IN_WINDOW ?: FLUSH_INTERVAL, FLUSH_INTERVAL);
}

void op_recorder_set_sampling(struct op_recorder *recorder, bool is_sampling)
{
	struct op_recording *recording = &recorder->recording;
	struct op_recorder_ring *ring = &recorder->ring;

	/* A window does not reach back beyond a stop. */
	if (recording->run.keep_ns && is_sampling && ring->is_stopped &&
	    ring->pinned == OP_FOR_EVER) {
		op_log_ring_drop(recorder->writer, OP_FOR_EVER);
		ring->segment_began = op_now();
	}
	ring->is_stopped = ring->has_stopped = !is_sampling;
	recorder->next_flush = is_sampling ? next_flush(recorder) : OP_FOR_EVER;
	recorder->ask_interval = FIRST_ASK_INTERVAL;
	recorder->next_ask = op_now() + FIRST_ASK_INTERVAL;
}

static bool is_segment_full(const struct op_recorder *recorder)
{
	s64 keep_ns = recorder->recording.run.keep_ns;

	if (recorder->ring.keeps_segment)
		return false;
	if (keep_ns && recorder->ring.has_stopped)
		return true;
	if (keep_ns && recorder->next_flush != OP_FOR_EVER &&
	    op_now() - recorder->ring.segment_began >= keep_ns / SEGMENTS_IN_WINDOW)
		return true;
	return recorder->writer->size > recorder->carried_size + recorder->segment_bytes ||
		op_collector_bytes(&recorder->recording.collector) - recorder->carried_bytes >
		recorder->segment_bytes;
}

s64 op_recorder_flush_time(const struct op_recorder *recorder)
{
	return recorder->recording.collector.records[OP_LOG_SAMPLES].count > MAX_HELD_BYTES ?
		0 :
		recorder->next_flush;
}

static struct op_error *advance_schedule(struct op_recorder *recorder)
{
	struct op_recording *recording = &recorder->recording;
	s64 now = op_now();

	if (recorder->next_flush == OP_FOR_EVER || recording->run.finished)
		return NULL;
	recorder->next_flush = next_flush(recorder);
	if (now < recorder->next_ask)
		return NULL;
	recorder->ask_interval = MIN(2 * recorder->ask_interval, LONGEST_ASK_INTERVAL);
	recorder->next_ask = now + recorder->ask_interval;
	return op_inspector_ask_processes(recording->inspector, recording->run.started);
}

static u64 checksum_of_run(struct op_bytes *records)
{
	u64 sum = 0;

	op_array_for_each(byte, &records[OP_LOG_RUN])
		sum = (sum + *byte + 1) * OP_HASH_FACTOR;
	return sum;
}

/* Without this, every dump of a recorder that is paused would have something to store. */
static bool has_news(struct op_recorder *recorder)
{
	struct op_bytes *records = recorder->recording.collector.records;

	for (int type = 0; type < OP_NR_LOG_TYPES; type++) {
		if (records[type].no_memory || (records[type].count && type != OP_LOG_RUN))
			return true;
	}
	return !recorder->writer->size || checksum_of_run(records) != recorder->last_figures;
}

/* One write, so that taken equals stored plus lost whenever anyone looks. */
static struct op_error *write_all(struct op_recorder *recorder)
{
	struct op_recording *recording = &recorder->recording;
	struct op_bytes *records = recording->collector.records;
	struct op_error *err;

	if (recording->run.keep_ns)
		recording->run.origin_ns =
			MAX(recorder->ring.segment_began, recording->collector.start_time);
	recording->run.taken -=
		op_image_filter_apply(&recorder->filter, &recording->collector, recording->events);
	op_recording_encode(recording, recording->events, OP_MAX_RECORDED_EVENTS);
	op_code_keeper_update(&recording->code_keeper, &recording->collector,
			      recording->run.keep_ns);
	if (!has_news(recorder))
		return NULL;
	recording->run.updated = time(NULL);
	op_recording_encode_run(recording, recording->events, OP_MAX_RECORDED_EVENTS);
	recorder->last_figures = checksum_of_run(records);
	err = op_log_writer_append(recorder->writer, records, &recording->run);
	for (int type = 0; type < OP_NR_LOG_TYPES; type++)
		records[type].count = 0;
	op_array_clear(&records[OP_LOG_FILES]);
	return err;
}

/* If the machine dies while the disk rests, this tells that the disk has an earlier time. */
static struct op_error *mark_rest(struct op_recorder *recorder)
{
	struct op_marker_row marker = { .kind = OP_MARKER_REST, .cpu = -1, .tid = -1 };

	op_fields_encode(op_marker_fields, &marker,
			 &recorder->recording.collector.records[OP_LOG_MARKERS]);
	return write_all(recorder);
}

/* The new segment is begun at once, as only the last one is safe from being removed. */
static struct op_error *next_segment(struct op_recorder *recorder)
{
	struct op_recorder_ring *ring = &recorder->ring;
	bool rests = ring->is_idle && !ring->was_busy;
	struct op_error *err = rests && !recorder->writer->first_held ? mark_rest(recorder) : NULL;

	if (err)
		return err;
	recorder->writer->holds_back = rests || op_now() < ring->next_try;
	ring->was_busy = ring->has_stopped = false;
	recorder->ring.segment_began = recorder->recording.drained_at;
	op_log_writer_end_segment(recorder->writer);
	if (recorder->recording.run.keep_ns)
		op_collector_forget_instances(&recorder->recording.collector);
	op_collector_next_segment(&recorder->recording.collector);
	recorder->carried_bytes = op_collector_bytes(&recorder->recording.collector);
	err = write_all(recorder);
	recorder->carried_size = recorder->writer->size;
	return err;
}

static struct op_error *restore(struct op_recorder *recorder)
{
	struct op_error *err, *displaced = NULL;

	op_storing_interrupt(&recorder->storing);
	op_recording_note(
		&recorder->recording,
		"this session was removed while it was recorded, and has been written again whole");
	err = op_session_dir_restore(recorder->session_dir, recorder->writer, &displaced);
	return op_error_first(err ?: write_all(recorder), displaced);
}

/* While sampling is stopped, the window stays as it was. */
static struct op_error *turn_ring(struct op_recorder *recorder)
{
	const struct op_recording *recording = &recorder->recording;
	struct op_recorder_ring *ring = &recorder->ring;
	bool is_needed = ring->pinned != OP_FOR_EVER || recording->run.finished;

	op_log_ring_drop(recorder->writer,
			 MIN(recording->drained_at, ring->pinned) - recording->run.keep_ns);
	ring->was_busy |= !ring->is_idle || is_needed;
	return is_needed || (ring->was_busy && op_now() >= ring->next_try) ?
		op_log_ring_spill(recorder->writer) :
		NULL;
}

/* A flight recorder goes on in memory while the disk is full. Other errors are returned. */
static struct op_error *outlast_full_disk(struct op_recorder *recorder, struct op_error *error)
{
	const struct op_run *run = &recorder->recording.run;

	if (!error || !run->keep_ns || run->finished || recorder->stage != OP_RECORDER_BEGUN ||
	    (error->errnum != ENOSPC && error->errnum != EDQUOT))
		return error;
	op_error_destroy(error);
	recorder->ring.next_try = op_now() + PAUSE_AFTER_FULL_DISK;
	recorder->ring.was_busy = recorder->writer->holds_back = true;
	return recorder->writer->first_held ? NULL : next_segment(recorder);
}

static struct op_error *write_or_restore(struct op_recorder *recorder)
{
	struct op_error *err;

	if (recorder->stage == OP_RECORDER_BEGUN && op_log_writer_is_removed(recorder->writer))
		return restore(recorder);
	err = recorder->recording.run.keep_ns ? outlast_full_disk(recorder, turn_ring(recorder)) :
						NULL;
	return err ?: outlast_full_disk(recorder, write_all(recorder));
}

struct op_error *op_recorder_flush(struct op_recorder *recorder)
{
	struct op_error *err = write_or_restore(recorder);

	if (!err && is_segment_full(recorder))
		err = outlast_full_disk(recorder, next_segment(recorder));
	/* If no job can be started now, the log merely grows. */
	if (!err && !recorder->recording.run.finished)
		op_error_destroy(op_storing_follow(&recorder->storing, recorder->writer));
	return err ?: advance_schedule(recorder);
}

struct op_error *op_recorder_await_names(struct op_recorder *recorder)
{
	recorder->recording.code_keeper.is_urgent = true;
	return op_inspector_await_names(recorder->recording.inspector,
					recorder->recording.run.started, PATIENCE_FOR_NAMES);
}

struct op_error *op_recorder_next_run(struct op_recorder *recorder)
{
	struct op_error *err;

	recorder->recording.run.finished = true;
	err = op_recorder_flush(recorder);
	begin_run(&recorder->recording);
	return err;
}

struct op_error *op_recorder_save_window(struct op_recorder *recorder, const char *name,
					 struct op_error **refusal)
{
	_cleanup_(op_session_folder_release) struct op_session_folder folder = { .dir = -1 };
	struct op_error *err = outlast_full_disk(recorder, next_segment(recorder));

	recorder->ring.keeps_segment = false;
	if (!err)
		*refusal =
			op_session_dir_add_window(recorder->session_dir, name, recorder->writer, &folder) ?:
			op_storing_finish_other(&recorder->storing, &folder);
	return err;
}

struct op_error *op_recorder_conclude(struct op_recorder *recorder, bool wants_names)
{
	struct op_error *err;

	recorder->recording.code_keeper.is_urgent = wants_names;
	/* The samples are safe first, as the names may take long. */
	err = op_recorder_flush(recorder);
	if (!err && wants_names) {
		err = op_recorder_await_names(recorder);
		op_inspector_give_up(recorder->recording.inspector);
	}
	recorder->recording.run.finished = true;
	return err ?: op_recorder_flush(recorder);
}

struct op_error *op_recorder_close(struct op_recorder *recorder, int patience_ms,
				   struct op_error **trouble)
{
	struct op_store store = { .moment = OP_STORE_LAST,
				  .part_bytes = recorder->storing.part_bytes,
				  .patience_ms = patience_ms };
	struct op_error *err;

	op_storing_interrupt(&recorder->storing);
	op_collector_forget_session(&recorder->recording.collector);
	err = op_store_log(&recorder->writer->folder, &store);
	*trouble = store.trouble;
	recorder->stage = OP_RECORDER_BEGUN;
	leave_session(recorder);
	return op_storing_explain(err);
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

static struct op_error *store_saved(struct op_recorder *recorder, const char *name)
{
	_cleanup_(op_session_folder_release) struct op_session_folder folder;

	return op_session_dir_take(recorder->session_dir, name, &folder) ?:
		op_storing_finish_other(&recorder->storing, &folder);
}

struct op_error *op_recorder_start_over(struct op_recorder *recorder, const char *name,
					struct op_error **refusal)
{
	struct op_session_dir *session_dir = recorder->session_dir;
	struct op_error *err;

	/* Nothing else would ever store a session that was moved away. */
	if (!op_session_dir_is_current(session_dir, &recorder->writer->folder)) {
		op_storing_leave_session(&recorder->storing);
		op_error_destroy(
			op_storing_finish_other(&recorder->storing, &recorder->writer->folder));
	}
	leave_session(recorder);
	err = open_session(recorder, true);
	if (err)
		return err;
	*refusal = name ? check_saving(session_dir, name) : NULL;
	*refusal = *refusal ?: op_session_dir_adopt_draft(session_dir, name);
	if (*refusal) {
		leave_session(recorder);
		return op_recorder_prepare(recorder, session_dir, true) ?:
									  op_recorder_begin(recorder);
	}
	recorder->stage = OP_RECORDER_BEGUN;
	*refusal = name ? store_saved(recorder, name) : NULL;
	return NULL;
}
