// SPDX-License-Identifier: GPL-2.0-or-later
/* The names that the binaries give now go into the session, which then stands alone. */
#include "libdb/writer.h"
#include "tools/opimport/convert.h"

/* The session is new, so a row's ID is its index plus one; OP_NONE becomes 0. */
static u32 id_of(u32 index)
{
	return index + 1;
}

static void write_runs(const struct op_session *session, struct op_db_writer *writer)
{
	op_array_for_each(run, &session->runs)
		op_db_put_run(writer, 0, run);
	op_array_for_each(event, &session->events) {
		struct op_event_row row = *event;

		row.run = id_of(row.run);
		op_db_put_event(writer, 0, &row);
	}
	op_array_for_each(loss, &session->losses)
		op_db_add_loss(
			writer,
			&(struct op_loss_row){ id_of(loss->run), loss->cause, loss->samples });
	op_array_for_each(note, &session->notes)
		op_db_add_note(writer, *note);
}

static void write_images(const struct op_profile *profile, struct op_db_writer *writer)
{
	op_array_for_each(image, &profile->images) {
		const struct op_segments *segments =
			image->binary ? &image->binary->segments : &image->segments;
		u32 id = op_db_put_image(writer, 0, &image->row);

		for (u32 i = 0; image->row.kind == OP_IMAGE_FILE && i < segments->count; i++)
			op_db_add_segment(writer, id, &segments->items[i]);
	}
}

static u32 write_frame(const struct op_profile *profile, u32 frame, const u32 *frames,
		       struct op_db_writer *writer)
{
	struct op_symbol_row symbol = op_frame_function(profile, frame)->symbol;
	u32 caller = op_frame_caller(profile, frame);
	struct op_location_row location = { id_of(symbol.image), 0,
					    op_frame_site(profile, frame)->address };
	bool is_new = false;

	symbol.image = location.image;
	location.symbol = symbol.name ? op_db_symbol(writer, &symbol) : 0;
	return op_db_frame(writer,
			   &(struct op_frame_row){ caller == OP_NONE ? 0 : frames[caller],
						   op_db_location(writer, &location, false) },
			   &is_new);
}

static void write_counts(const struct op_session *session, const op_sample_rows *rows,
			 const u32 *frames, struct op_db_writer *writer)
{
	op_array_for_each(sample, rows) {
		struct op_task_row task = session->tasks.items[sample->task];
		struct op_sample_row row = *sample;

		task.application = id_of(task.application);
		row.task = op_db_task(writer, &task);
		row.frame = frames[row.frame];
		row.event = id_of(row.event);
		(rows == &session->arcs ? op_db_add_arc : op_db_add_sample)(writer, &row);
	}
}

struct op_error *op_write_session(const struct op_profile *profile, const char *path)
{
	const struct op_session *session = &profile->session;
	_cleanup_free_ u32 *frames = calloc(session->frames.count + 1, sizeof(u32));
	struct op_owner owner = op_invoking_user();
	struct op_db_writer *writer = NULL;
	_cleanup_close_ int dir = -1;
	struct op_error *err;

	if (!frames)
		return op_error_no_memory();
	err = op_dir_open(path, NULL, &dir) ?: op_db_writer_create(dir, path, &owner, &writer);
	if (err)
		return err;
	op_db_begin(writer);
	write_runs(session, writer);
	write_images(profile, writer);
	for (u32 i = 0; i < session->frames.count; i++)
		frames[i] = write_frame(profile, i, frames, writer);
	write_counts(session, &session->samples, frames, writer);
	write_counts(session, &session->arcs, frames, writer);
	err = op_db_commit(writer) ?: op_db_writer_finish(writer);
	op_db_writer_destroy(writer);
	return err;
}
