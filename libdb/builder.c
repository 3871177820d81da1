// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A segment is gone through twice. Names may come long after the samples that need them, so the
 * first pass takes all definitions, and only the second counts.
 */
#include "lib/base/text.h"
#include "libdb/builder.h"
#include "libdb/errors.h"

void op_builder_init(struct op_builder *builder, struct op_session *session,
		     const struct op_session_mark *first, const char *shown)
{
	*builder = (struct op_builder){ .session = session, .first = *first };
	builder->shown = op_builder_keep(builder, shown);
	op_builder_index_rows(builder);
	op_builder_init_counts(builder);
}

void op_builder_next_part(struct op_builder *builder)
{
	op_frame_tree_deinit(&builder->frames);
	op_builder_init_counts(builder);
}

void op_builder_end_part(struct op_builder *builder)
{
	op_table_clear(&builder->steps);
	op_table_clear(&builder->details);
	op_table_clear(&builder->samples);
}

void op_builder_deinit(struct op_builder *builder)
{
	op_builder_end_part(builder);
	op_frame_tree_deinit(&builder->frames);
	op_builder_forget_segment(builder);
	op_table_clear(&builder->images);
	op_table_clear(&builder->symbols);
	op_table_clear(&builder->locations);
	op_table_clear(&builder->tasks);
	op_table_clear(&builder->objects);
	op_array_clear(&builder->events);
	op_array_clear(&builder->window.corrections);
}

#define array_bytes(array) ((array)->count * sizeof(*(array)->items))

size_t op_builder_bytes(const struct op_builder *builder)
{
	const struct op_session *session = builder->session;

	return op_table_bytes(&builder->frames.branches) + op_table_bytes(&builder->steps) +
		op_table_bytes(&builder->details) + op_table_bytes(&builder->samples) +
		array_bytes(&session->frames) + array_bytes(&session->details) +
		array_bytes(&session->samples) + array_bytes(&session->times);
}

/* Only the session's last run can go on. Returns NULL if that is not the one with @log_key. */
static struct op_run *find_run(const struct op_builder *builder, s64 log_key)
{
	const struct op_session *session = builder->session;
	struct op_run *last = session->runs.count > builder->first.run ?
		&session->runs.items[session->runs.count - 1] :
		NULL;

	return last && log_key && last->log_key == log_key ? last : NULL;
}

/* Each write lists all events of its run, in the same order. */
static void take_events(struct op_builder *builder, struct op_cursor *record)
{
	struct op_session *session = builder->session;
	u32 run = (u32)session->runs.count - 1, index = (u32)session->events.count;

	while (index && session->events.items[index - 1].run == run)
		index--;
	builder->events.count = 0;
	for (; op_builder_has_item(builder, record); index++) {
		struct op_event_row event = { .run = run };
		u64 counter = op_cursor_unsigned(record);

		op_builder_take_fields(builder, record, op_event_fields, &event);
		op_window_fit_event(builder, &event,
				    index < session->events.count ? &session->events.items[index] :
								    NULL);
		if (counter < builder->events.count || counter >= OP_LOG_MAX_COUNTERS)
			op_builder_refuse(builder);
		while (op_builder_is_sound(builder) && builder->events.count <= counter)
			op_builder_push(builder, &builder->events,
					builder->events.count == counter ? index : OP_NONE);
		if (index < session->events.count)
			session->events.items[index] = event;
		else
			op_builder_push(builder, &session->events, event);
	}
}

/* Returns how many samples the run had taken before this write. */
static s64 take_run(struct op_builder *builder, struct op_cursor record)
{
	struct op_run *known, run = { .path = builder->shown };
	s64 taken_before;

	op_builder_take_fields(builder, &record, op_run_fields, &run);
	builder->tick_ns = (s64)(op_cursor_unsigned(&record) % NSEC_PER_SEC);
	builder->keeps_cpus = op_cursor_unsigned(&record);
	known = find_run(builder, run.log_key);
	op_window_fit_run(builder, &run, known, op_cursor_unsigned(&record));
	taken_before = known ? known->taken : 0;
	if (known)
		*known = run;
	else
		op_builder_push(builder, &builder->session->runs, run);
	if (op_builder_is_sound(builder))
		take_events(builder, &record);
	return taken_before;
}

static void add_loss(struct op_builder *builder, const char *cause, u64 samples)
{
	struct op_session *session = builder->session;
	struct op_loss_row row = { (u32)session->runs.count - 1, op_builder_keep(builder, cause),
				   (s64)samples };

	if (samples > OP_MAX_TOTAL - builder->total) {
		builder->damage = "a count is too large";
		return;
	}
	builder->total += samples;
	op_array_for_each(known, &session->losses) {
		if (known->run == row.run && known->cause == row.cause) {
			known->samples += row.samples;
			return;
		}
	}
	op_builder_push(builder, &session->losses, row);
}

/* Returns how many of the losses count as taken. */
static u64 take_losses(struct op_builder *builder, struct op_cursor record)
{
	u64 taken = 0;

	while (op_builder_has_item(builder, &record)) {
		const char *cause = op_cursor_text(&record);
		u64 samples = op_cursor_unsigned(&record);

		add_loss(builder, cause, samples);
		taken += op_starts_with(cause, OP_WAIT_LOSS_PREFIX) ? 0 : samples;
	}
	return taken;
}

static s64 take_time_of_stall(struct op_builder *builder, struct op_cursor *record)
{
	u64 ns = op_cursor_unsigned(record);

	return ns <= OP_MAX_STALL_NS ? (s64)ns : op_builder_refuse(builder);
}

static void take_stalls(struct op_builder *builder, struct op_cursor record)
{
	while (builder->session->with_times && op_builder_has_item(builder, &record)) {
		struct op_stall_row row = { .run = (u32)builder->session->runs.count - 1 };
		u64 kind;

		row.cpu = (u32)op_cursor_unsigned(&record);
		kind = op_cursor_unsigned(&record);
		row.irqs_off = kind & 1;
		row.start_ns = take_time_of_stall(builder, &record) - builder->window.start;
		row.ns = take_time_of_stall(builder, &record);
		row.uncertainty_ns = take_time_of_stall(builder, &record);
		row.lost_ns = take_time_of_stall(builder, &record);
		row.ns += MIN(row.start_ns, 0);
		row.start_ns = MAX(row.start_ns, 0);
		if (row.ns >= 0 && (builder->is_last_segment || !(kind & OP_LOG_PROVISIONAL_STALL)))
			op_builder_push(builder, &builder->session->stalls, row);
	}
}

/* An incident ends with its triggers, though its recorder goes on. */
static void take_markers(struct op_builder *builder, struct op_cursor record)
{
	struct op_session *session = builder->session;

	while (op_builder_has_item(builder, &record)) {
		struct op_marker_row row = { .run = (u32)session->runs.count - 1, .kind = "" };
		bool is_provisional;

		op_builder_take_fields(builder, &record, op_marker_fields, &row);
		if (!op_builder_is_sound(builder) || MAX(row.time_ns, row.ns) > OP_MAX_STALL_NS) {
			op_builder_refuse(builder);
			return;
		}
		row.time_ns = MAX(row.time_ns - builder->window.start, 0);
		is_provisional = !op_marker_is_log(&row);
		if (is_provisional && !builder->is_last_segment)
			continue;
		session->runs.items[row.run].finished |= op_marker_is_trigger(&row);
		op_builder_push(builder, &session->markers, row);
	}
}

static void take_files(struct op_builder *builder, struct op_cursor record)
{
	while (builder->session->with_files && op_builder_has_item(builder, &record)) {
		struct op_cursor bytes;
		const char *build_id = op_log_take_file(&record, &bytes);

		builder->no_memory |= !op_session_add_file(builder->session, build_id, bytes.at,
							   op_cursor_left(&bytes));
	}
}

/* What the run has taken, and neither stored nor lost so far, was in writes that are missing. */
static void count_missing(struct op_builder *builder, u64 accounted)
{
	const struct op_session *session = builder->session;
	u64 taken = session->runs.items[session->runs.count - 1].taken;

	if (taken > accounted)
		add_loss(builder, OP_LOSS_NOT_WRITTEN, taken - accounted);
}

static void count_write(struct op_builder *builder, const struct op_log_write *write)
{
	struct op_cursor notes = write->records[OP_LOG_NOTES];
	u64 accounted = take_run(builder, write->records[OP_LOG_RUN]);

	if (!op_builder_is_sound(builder))
		return;
	accounted += op_builder_count(builder, write->records[OP_LOG_SAMPLES]);
	accounted += take_losses(builder, write->records[OP_LOG_LOSSES]);
	count_missing(builder, accounted);
	take_stalls(builder, write->records[OP_LOG_STALLS]);
	take_files(builder, write->records[OP_LOG_FILES]);
	take_markers(builder, write->records[OP_LOG_MARKERS]);
	while (op_builder_has_item(builder, &notes))
		op_builder_add_note(builder, op_cursor_text(&notes));
}

static void count_failed_write(struct op_builder *builder, const struct op_log_header *header)
{
	struct op_run *run = find_run(builder, header->failed_run);
	s64 accounted = run ? run->taken : 0, taken = op_window_taken(builder, header->taken);

	if (!run || taken <= accounted)
		return;
	run->taken = taken;
	count_missing(builder, accounted);
}

static struct op_error *trouble_of(const struct op_builder *builder)
{
	if (builder->no_memory)
		return op_error_no_memory();
	return builder->damage ? op_db_damaged(builder->shown, builder->damage) : NULL;
}

void op_builder_add_write(struct op_builder *builder, const struct op_log_write *write)
{
	op_builder_define(builder, write);
	op_builder_apply_news(builder);
	count_write(builder, write);
	op_builder_forget_segment(builder);
}

static struct op_error *add_segment(struct op_builder *builder,
				    const struct op_log_segment *segment,
				    struct op_log_position *position, op_builder_pause *pause,
				    void *context)
{
	struct op_log_write write;
	struct op_error *err;
	size_t offset = 0;

	builder->window.corrections.count = 0;
	while (op_log_segment_next(segment, &offset, &write))
		op_builder_define(builder, &write);
	op_builder_apply_news(builder);
	err = trouble_of(builder);
	for (offset = 0; !err && op_log_segment_next(segment, &offset, &write);) {
		if (offset <= position->offset)
			continue;
		count_write(builder, &write);
		position->offset = offset;
		err = trouble_of(builder);
		/* The figures of a window follow from the first write of each segment. */
		if (!err && pause && (!builder->window.is_open || offset == segment->size))
			err = pause(context, position);
	}
	count_failed_write(builder, &segment->header);
	op_builder_forget_segment(builder);
	return err ?: trouble_of(builder);
}

struct op_error *op_builder_add_log(struct op_builder *builder, const struct op_log *log,
				    struct op_log_position *position, op_builder_pause *pause,
				    void *context)
{
	struct op_error *err = NULL;

	op_array_for_each(file, &log->files) {
		struct op_log_segment segment;

		if (err || !op_log_file_is_beyond(file, position))
			continue;
		if (file->number > position->segment)
			*position = (struct op_log_position){ position->session, file->number, 0 };
		builder->is_last_segment = file == &log->files.items[log->files.count - 1];
		err = op_log_segment_read(&segment, file, position->session, builder->shown) ?:
			add_segment(builder, &segment, position, pause, context);
		free(segment.bytes);
	}
	return err;
}
