// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turns the rows of a session file into those of struct op_session. It trusts nothing in them.
 * reader_samples.c has the tables that grow with the number of samples.
 */
#include "libdb/fields.h"
#include "libdb/format1.h"
#include "libdb/reader_state.h"

static const char *text(struct op_db_reader *reader)
{
	const char *value = (const char *)sqlite3_value_text(*reader->column++);

	value = op_strings_add(&reader->session->strings, value ?: "");
	reader->no_memory |= !value;
	return value ?: "";
}

static void read_fields(struct op_db_reader *reader, const struct op_field *fields, void *row)
{
	for (const struct op_field *field = fields; field->kind; field++) {
		struct op_value value = {};

		if (op_field_is_text(field))
			value.text = text(reader);
		else
			value.number =
				field->kind == OP_FIELD_COUNT ? count(reader) : number(reader);
		reader->damage = op_field_set(field, row, value) ?: reader->damage;
	}
}

static bool read_run(struct op_db_reader *reader)
{
	struct op_run row = { .path = reader->path };

	read_fields(reader, op_run_fields, &row);
	return op_array_push(&reader->session->runs, row);
}

static bool read_event(struct op_db_reader *reader)
{
	struct op_event_row row = { .run = reference(reader, RUNS) };

	read_fields(reader, op_event_fields, &row);
	return op_array_push(&reader->session->events, row);
}

static bool read_loss(struct op_db_reader *reader)
{
	struct op_loss_row *row = op_array_add(&reader->session->losses);

	if (!row)
		return false;
	row->run = reference(reader, RUNS);
	row->cause = text(reader);
	row->samples = count(reader);
	return true;
}

static bool read_note(struct op_db_reader *reader)
{
	return op_array_push(&reader->session->notes, text(reader));
}

static bool read_image(struct op_db_reader *reader)
{
	struct op_image_row row = {};

	read_fields(reader, op_image_fields, &row);
	return op_array_push(&reader->session->images, row);
}

static bool read_segment(struct op_db_reader *reader)
{
	struct op_segment_row *row = op_array_add(&reader->session->segments);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->segment.offset = number(reader);
	row->segment.size = number(reader);
	row->segment.address = number(reader);
	return true;
}

static bool read_symbol(struct op_db_reader *reader)
{
	struct op_symbol_row *row = op_array_add(&reader->session->symbols);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->address = number(reader);
	row->size = (u32)amount(reader);
	row->name = text(reader);
	return true;
}

static bool read_task(struct op_db_reader *reader)
{
	struct op_task_row row = {};

	row.command = text(reader);
	row.application = optional_reference(reader, IMAGES);
	row.tgid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row.tid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row.is_target = number(reader);
	row.cgroup = text(reader);
	if (reader->coarse)
		return op_coarse_add_task(reader->coarse, &row);
	return op_array_push(&reader->session->tasks, row);
}

static bool read_object(struct op_db_reader *reader)
{
	struct op_object_row *row = op_array_add(&reader->session->objects);

	if (!row)
		return false;
	row->kind = text(reader);
	row->name = text(reader);
	row->instances = amount(reader);
	return true;
}

static s64 time_of_stall(struct op_db_reader *reader)
{
	s64 value = amount(reader);

	if (value <= OP_MAX_STALL_NS)
		return value;
	reader->damage = "its times make no sense";
	return 0;
}

static bool read_stall(struct op_db_reader *reader)
{
	struct op_stall_row *row = op_array_add(&reader->session->stalls);

	if (!row)
		return false;
	row->run = reference(reader, RUNS);
	row->cpu = (u32)number(reader);
	row->irqs_off = number(reader);
	row->start_ns = time_of_stall(reader);
	row->ns = time_of_stall(reader);
	row->uncertainty_ns = time_of_stall(reader);
	row->lost_ns = time_of_stall(reader);
	return true;
}

static bool read_marker(struct op_db_reader *reader)
{
	struct op_marker_row row = { .run = reference(reader, RUNS) };

	read_fields(reader, op_marker_fields, &row);
	if (row.time_ns > OP_MAX_STALL_NS || row.ns > OP_MAX_STALL_NS)
		reader->damage = "its times make no sense";
	return op_array_push(&reader->session->markers, row);
}

#define EVENTS_WITH(weight) \
	OP_DB_ROWS("event", "id, " OP_DB_EVENT_COLUMNS ", unit, sees, is_weighted, " weight)
#define RUNS_WITH(more) \
	OP_DB_ROWS("run", "id, " OP_DB_RUN_COLUMNS ", " OP_DB_PACE_COLUMNS ", " more)
#define IMAGES_WITH(more) OP_DB_ROWS("image", "id, " OP_DB_IMAGE_COLUMNS ", " more)
#define SINCE(format) format, OP_DB_VERSION

static const struct {
	bool (*read)(struct op_db_reader *reader);
	bool numbered; /* the first column is the ID, and no ID is left out */
} tables[NR_TABLES] = {
	[RUNS] = { read_run, true },
	[EVENTS] = { read_event, true },
	[LOSSES] = { read_loss, false },
	[NOTES] = { read_note, false },
	[IMAGES] = { read_image, true },
	[SEGMENTS] = { read_segment, false },
	[SYMBOLS] = { read_symbol, true },
	[LOCATION_PAGES] = { op_db_read_location_page, false },
	[LOCATIONS] = { op_db_read_location, true },
	[TASKS] = { read_task, true },
	[OBJECTS] = { read_object, true },
	[FRAMES] = { op_db_read_frame, true },
	[SAMPLE_PAGES] = { op_db_read_sample_page, false },
	[SAMPLES] = { op_db_read_sample, false },
	[DETAILS] = { op_db_read_detail, false },
	[ARCS] = { op_db_read_arc, false },
	[MARKERS] = { read_marker, false },
	[TIMES] = { op_db_read_times, false },
	[STALLS] = { read_stall, false },
};

/* A format that has no query here lacks the table. */
static const struct {
	enum op_db_table table;
	int first_format, last_format;
	const char *sql;
} queries[] = {
	{ RUNS, 1, 1, op_format1_runs },
	{ RUNS, 2, 3, RUNS_WITH("0, 0, 0, 0") },
	{ RUNS, SINCE(4), RUNS_WITH("busy_ns, log_key, keep_ns, origin_ns") },
	{ EVENTS, 1, 1, op_format1_events },
	{ EVENTS, 2, 3, EVENTS_WITH("''") },
	{ EVENTS, SINCE(4), EVENTS_WITH("weight") },
	{ LOSSES, SINCE(1), OP_DB_ROWS("loss", "run, cause, samples") },
	{ NOTES, SINCE(1), OP_DB_ROWS("note", "text") },
	{ IMAGES, 1, 3, IMAGES_WITH("0, ''") },
	{ IMAGES, SINCE(4), IMAGES_WITH("log_key, scheduler") },
	{ SEGMENTS, SINCE(1), OP_DB_ROWS("segment", "image, offset, size, address") },
	{ SYMBOLS, SINCE(1), OP_DB_ROWS("symbol", "id, image, address, size, name") },
	{ LOCATION_PAGES, SINCE(3),
	  OP_DB_ROWS("packed_location", "first, " OP_DB_PACKED_LOCATION_COLUMNS) },
	{ LOCATIONS, 1, 3, OP_DB_ROWS("location", "id, image, address, symbol") },
	{ TASKS, 1, 1, op_format1_tasks },
	{ TASKS, SINCE(2), OP_DB_ROWS("task", "id, " OP_DB_TASK_COLUMNS ", cgroup") },
	{ OBJECTS, SINCE(2), OP_DB_ROWS("object", "id, kind, name, instances") },
	{ FRAMES, SINCE(1), OP_DB_FRAME_ROWS },
	{ SAMPLE_PAGES, SINCE(3), OP_DB_SAMPLE_PAGES },
	{ SAMPLES, 1, 1, op_format1_samples },
	{ SAMPLES, 2, 3, OP_DB_ROWS("sample", "id, " OP_DB_SAMPLE_COLUMNS) },
	{ DETAILS, SINCE(2), OP_DB_ROWS("detail", OP_DB_DETAIL_COLUMNS) },
	{ ARCS, SINCE(1), OP_DB_ROWS("arc", OP_DB_SAMPLE_COLUMNS) },
	{ MARKERS, SINCE(4), OP_DB_ROWS("marker", OP_DB_MARKER_COLUMNS) },
	{ TIMES, SINCE(2), OP_DB_ROWS("timeline", "cpu, tick_ns, times") },
	{ STALLS, SINCE(2), OP_DB_ROWS("stall", OP_DB_STALL_COLUMNS) },
};

struct op_error *op_db_trouble_of(const struct op_db_reader *reader)
{
	if (reader->no_memory)
		return op_error_no_memory();
	return reader->damage ? op_db_damaged(reader->path, reader->damage) : NULL;
}

static bool take_row(void *context, sqlite3_value **columns)
{
	struct op_db_reader *reader = context;
	enum op_db_table table = reader->table;

	reader->column = columns;
	if (tables[table].numbered && (u64)number(reader) != reader->rows[table] + 1)
		reader->damage = "rows are missing";
	if (!tables[table].read(reader))
		reader->no_memory = true;
	reader->rows[table]++;
	return !reader->no_memory && !reader->damage;
}

struct op_error *op_db_read_table(struct op_db_reader *reader, sqlite3 *db, enum op_db_table table)
{
	reader->table = table;
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		if (queries[i].table == table && reader->format >= queries[i].first_format &&
		    reader->format <= queries[i].last_format &&
		    !op_db_scan(db, queries[i].sql, take_row, reader))
			return op_db_trouble_of(reader) ?: op_db_error(db, reader->path);
	}
	return NULL;
}
