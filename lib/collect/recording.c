// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/host.h"
#include "lib/collect/recording.h"

static const char *const cause_names[OP_NR_CAUSES] = {
	[OP_LOSS_CPU_BUFFER] = "cpu_buffer_overflow",
	[OP_LOSS_INVALID] = "invalid_address",
	[OP_LOSS_MALFORMED] = "malformed_record",
	[OP_LOSS_PERF_RING] = "ring_overflow",
};

struct op_error *op_recording_init(struct op_recording *recording, unsigned int keep)
{
	*recording = (struct op_recording){};
	op_collector_init(&recording->collector, &recording->images, keep);
	if (!op_host_describe(&recording->run, &recording->images.strings))
		return op_error_no_memory();
	return op_inspector_create(&recording->images, &recording->inspector);
}

void op_recording_deinit(struct op_recording *recording)
{
	op_db_writer_destroy(recording->writer);
	op_inspector_destroy(recording->inspector);
	op_collector_deinit(&recording->collector);
	op_images_deinit(&recording->images);
	free(recording->unwritten_notes.items);
}

void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples)
{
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
	for (int i = 0; i < OP_MAX_COUNTERS; i++) {
		recording->events[i].run = recording->run_id;
		if (recording->events[i].name)
			recording->event_ids[i] = op_db_put_event(
				recording->writer, recording->event_ids[i], &recording->events[i]);
	}
}

static void begin_run(struct op_recording *recording)
{
	recording->run.started = time(NULL);
	recording->run.taken = 0;
	recording->run.finished = false;
	recording->run_id = 0;
	memset(recording->event_ids, 0, sizeof(recording->event_ids));
}

struct op_error *op_recording_open(struct op_recording *recording, struct op_layout *layout)
{
	struct op_error *err = op_layout_open_current(layout, &recording->writer);

	if (err)
		return err;
	recording->collector.knows_all = op_db_writer_is_first(recording->writer);
	begin_run(recording);
	op_db_begin(recording->writer);
	write_run(recording);
	return op_db_commit(recording->writer);
}

/* One transaction, so that taken equals stored plus lost whenever anyone looks. */
struct op_error *op_recording_flush(struct op_recording *recording)
{
	struct op_error *err;
	s64 filtered = 0;

	op_db_begin(recording->writer);
	if (!recording->run_id)
		write_run(recording);
	err = op_collector_flush(&recording->collector, recording->writer, recording->event_ids,
				 recording->run.finished, &filtered);
	if (err)
		return err;
	recording->run.taken -= filtered;
	for (int cause = 0; cause < OP_NR_CAUSES; cause++) {
		struct op_loss_row loss = { recording->run_id, cause_names[cause],
					    recording->unwritten_losses[cause] };

		if (loss.samples)
			op_db_add_loss(recording->writer, &loss);
		recording->unwritten_losses[cause] = 0;
	}
	op_array_for_each(note, &recording->unwritten_notes)
		op_db_add_note(recording->writer, *note);
	recording->unwritten_notes.count = 0;
	write_run(recording);
	return op_db_commit(recording->writer);
}

struct op_error *op_recording_await_names(struct op_recording *recording)
{
	return op_inspector_ask_processes(recording->inspector, recording->run.started) ?:
		op_inspector_wait(recording->inspector);
}

struct op_error *op_recording_next_run(struct op_recording *recording)
{
	struct op_error *err;

	recording->run.finished = true;
	err = op_recording_flush(recording);
	begin_run(recording);
	return err;
}

struct op_error *op_recording_close(struct op_recording *recording, struct op_error **trouble)
{
	struct op_error *err = op_recording_await_names(recording);

	op_inspector_give_up(recording->inspector);
	recording->run.finished = true;
	err = err ?: op_recording_flush(recording);
	*trouble = err ? NULL : op_db_writer_finish(recording->writer);
	op_db_writer_destroy(recording->writer);
	recording->writer = NULL;
	op_collector_forget_session(&recording->collector);
	return err;
}
