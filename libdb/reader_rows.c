// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the rows of a session file into those of struct op_session. It trusts nothing in them. */
#include "lib/base/text.h"
#include "libdb/format1.h"
#include "libdb/reader_state.h"
#include "libdb/timeline.h"

/* Below this total, no sum of counts overflows, and each sum is exact in a double. */
#define MAX_TOTAL (1LL << 53)
/* Weights may be nanoseconds, of thousands of threads over weeks. */
#define MAX_TOTAL_WEIGHT INT64_MAX

static s64 number(struct op_db_reader *reader)
{
	return sqlite3_value_int64(*reader->column++);
}

static s64 amount(struct op_db_reader *reader)
{
	s64 value = number(reader);

	if (value >= 0)
		return value;
	reader->damage = "a number is negative";
	return 0;
}

static s64 add_to_total(struct op_db_reader *reader, s64 *total, s64 value, s64 limit)
{
	if (value > limit - *total)
		reader->damage = "a count is too large";
	else
		*total += value;
	return value;
}

static s64 count(struct op_db_reader *reader)
{
	return add_to_total(reader, &reader->total, amount(reader), MAX_TOTAL);
}

static bool skip_null(struct op_db_reader *reader)
{
	bool is_null = sqlite3_value_type(*reader->column) == SQLITE_NULL;

	reader->column += is_null;
	return is_null;
}

static const char *text(struct op_db_reader *reader)
{
	const char *value = (const char *)sqlite3_value_text(*reader->column++);

	value = op_strings_add(&reader->session->strings, value ?: "");
	reader->no_memory |= !value;
	return value ?: "";
}

/* Only rows that have been read can be referred to, so no stack can loop. */
static u32 index_of(struct op_db_reader *reader, enum op_db_table table, u64 id)
{
	if (id < 1 || id > reader->rows[table])
		reader->damage = "a row refers to one that is not there";
	return (u32)(reader->first[table] + id - 1);
}

static u32 optional_index_of(struct op_db_reader *reader, enum op_db_table table, u64 id)
{
	return id ? index_of(reader, table, id) : OP_NONE;
}

static u32 reference(struct op_db_reader *reader, enum op_db_table table)
{
	return index_of(reader, table, number(reader));
}

static u32 optional_reference(struct op_db_reader *reader, enum op_db_table table)
{
	return skip_null(reader) ? OP_NONE : reference(reader, table);
}

/* Returns OP_NONE, and notes the damage, if this file has no such sample. */
static u32 index_of_sample(struct op_db_reader *reader, u64 id)
{
	size_t rank = op_array_rank(&reader->sample_ids, id, id);

	if (rank && reader->sample_ids.items[rank - 1].id == id)
		return (u32)(reader->first[SAMPLES] + rank - 1);
	reader->damage = "a row refers to a sample that is not there";
	return OP_NONE;
}

static bool read_run(struct op_db_reader *reader)
{
	struct op_run *row = op_array_add(&reader->session->runs);

	if (!row)
		return false;
	row->path = reader->path;
	row->command = text(reader);
	row->host = text(reader);
	row->kernel = text(reader);
	row->machine = text(reader);
	row->cpu_model = text(reader);
	row->sampler = text(reader);
	row->cpus = text(reader);
	row->cpu_khz = amount(reader);
	row->started = amount(reader);
	row->updated = amount(reader);
	row->frequency = amount(reader);
	row->depth = amount(reader);
	row->separate = amount(reader);
	row->only_pid = amount(reader);
	row->duration_ns = amount(reader);
	row->cpu_ns = amount(reader);
	row->taken = count(reader);
	row->absorbed_nmis = count(reader);
	row->finished = amount(reader);
	row->nmi_clock = text(reader);
	row->fallback_reason = text(reader);
	row->uneven_ticks = count(reader);
	return true;
}

static bool read_event(struct op_db_reader *reader)
{
	struct op_event_row *row = op_array_add(&reader->session->events);
	int unit;

	if (!row)
		return false;
	row->run = reference(reader, RUNS);
	row->name = text(reader);
	row->count = amount(reader);
	row->unit_mask = amount(reader);
	row->period = amount(reader);
	row->interrupts = count(reader);
	row->throttled_ns = amount(reader);
	row->starved_ns = amount(reader);
	row->unsupported_cpus = count(reader);
	row->is_hardware = amount(reader);
	unit = op_name_index(op_unit_names, OP_NR_UNITS, text(reader));
	if (unit < 0)
		reader->damage = "an event has no known unit";
	row->unit = MAX(unit, 0);
	row->sees = (unsigned int)amount(reader);
	row->is_weighted = number(reader);
	return true;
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
	struct op_image_row *row = op_array_add(&reader->session->images);
	int kind = op_name_index(op_image_kind_names, OP_NR_IMAGE_KINDS, text(reader));

	if (!row)
		return false;
	if (kind < 0)
		reader->damage = "an image is of no known kind";
	row->kind = MAX(kind, 0);
	row->path = text(reader);
	row->identity = text(reader);
	row->build_id = text(reader);
	if (row->build_id[strspn(row->build_id, "0123456789abcdef")])
		reader->damage = "a build ID is not hexadecimal";
	row->size = number(reader);
	row->mtime_ns = number(reader);
	return true;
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

static bool read_location(struct op_db_reader *reader)
{
	struct op_location_row *row = op_array_add(&reader->session->locations);

	if (!row)
		return false;
	row->image = reference(reader, IMAGES);
	row->address = number(reader);
	row->symbol = optional_reference(reader, SYMBOLS);
	if (!reader->damage && row->symbol != OP_NONE &&
	    reader->session->symbols.items[row->symbol].image != row->image)
		reader->damage = "an address has the name of another image";
	return true;
}

static bool add_frame(struct op_db_reader *reader, struct op_frame_row row)
{
	u8 depth = 1;

	if (!reader->damage && row.caller != OP_NONE)
		depth += reader->depths.items[row.caller - reader->first[FRAMES]];
	if (depth > OP_MAX_STACK_FRAMES)
		reader->damage = "a stack is too deep";
	return op_array_push(&reader->session->frames, row) &&
		op_array_push(&reader->depths, depth);
}

static bool read_frame(struct op_db_reader *reader)
{
	u32 caller = optional_reference(reader, FRAMES);

	return add_frame(reader, (struct op_frame_row){ caller, reference(reader, LOCATIONS) });
}

static bool read_task(struct op_db_reader *reader)
{
	struct op_task_row *row = op_array_add(&reader->session->tasks);

	if (!row)
		return false;
	row->command = text(reader);
	row->application = optional_reference(reader, IMAGES);
	row->tgid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row->tid = skip_null(reader) ? OP_NONE : (u32)number(reader);
	row->is_target = number(reader);
	row->cgroup = text(reader);
	return true;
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

static struct op_sample_row read_count(struct op_db_reader *reader)
{
	struct op_sample_row row = { .detail = OP_NONE };

	row.frame = reference(reader, FRAMES);
	row.task = reference(reader, TASKS);
	row.event = reference(reader, EVENTS);
	row.cpu = (u32)number(reader);
	row.flags = (u32)number(reader) & OP_STORED_FLAGS;
	row.count = count(reader);
	row.weight = row.count;
	return row;
}

static bool add_sample(struct op_db_reader *reader, u64 id, struct op_sample_row row)
{
	size_t known = reader->sample_ids.count;

	if (reader->format > 1 && known && id <= reader->sample_ids.items[known - 1].id)
		reader->damage = "two samples have one ID";
	return op_array_push(&reader->session->samples, row) &&
		(reader->format == 1 ||
		 op_array_push(&reader->sample_ids, (struct op_sample_id){ id }));
}

static bool read_sample(struct op_db_reader *reader)
{
	u64 id = number(reader);

	return add_sample(reader, id, read_count(reader));
}

/* The references in @detail are still IDs. */
static bool add_detail(struct op_db_reader *reader, u32 index, s64 weight,
		       struct op_detail_row detail)
{
	struct op_session *session = reader->session;

	if (reader->damage)
		return true;
	if ((u32)detail.state >= OP_NR_STATES)
		reader->damage = "a sample is in no known state";
	detail.object = optional_index_of(reader, OBJECTS, detail.object);
	detail.cause_task = optional_index_of(reader, TASKS, detail.cause_task);
	detail.cause_flags &= OP_STORED_FLAGS;
	detail.cause_frame = optional_index_of(reader, FRAMES, detail.cause_frame);
	session->samples.items[index].detail = (u32)session->details.count;
	session->samples.items[index].weight =
		add_to_total(reader, &reader->total_weight, weight, MAX_TOTAL_WEIGHT);
	return op_array_push(&session->details, detail);
}

static bool read_detail(struct op_db_reader *reader)
{
	u32 index = index_of_sample(reader, number(reader));
	s64 weight = amount(reader);
	struct op_detail_row detail;

	detail.longest = amount(reader);
	detail.state = (u32)number(reader);
	detail.object = (u32)number(reader);
	detail.cause_task = (u32)number(reader);
	detail.cause_flags = (u32)number(reader);
	detail.cause_frame = (u32)number(reader);
	return add_detail(reader, index, weight, detail);
}

static bool read_arc(struct op_db_reader *reader)
{
	return op_array_push(&reader->session->arcs, read_count(reader));
}

static bool read_times(struct op_db_reader *reader)
{
	struct op_time_row row = { .cpu = (u32)number(reader) };
	struct op_timeline_cursor cursor = { .tick_ns = amount(reader) };

	cursor.at = (u8 *)sqlite3_value_blob(*reader->column);
	if (cursor.at)
		cursor.end = cursor.at + sqlite3_value_bytes(*reader->column);
	while (!reader->damage && cursor.at != cursor.end) {
		if (op_timeline_unpack(&cursor, &row))
			row.sample = index_of_sample(reader, row.sample);
		else
			reader->damage = "its times make no sense";
		if (!op_array_push(&reader->session->times, row))
			return false;
	}
	return true;
}

static s64 time_of_stall(struct op_db_reader *reader)
{
	s64 value = amount(reader);

	if (value <= INT64_MAX / 8)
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

/* The query for a table that format 1 lacks. */
static const char no_rows[] = "SELECT 1 WHERE 0";

static const struct {
	bool (*read)(struct op_db_reader *reader);
	bool numbered; /* the first column is the ID, and no ID is left out */
	const char *query;
	const char *format1_query; /* NULL if it is the same */
} tables[NR_TABLES] = {
	[RUNS] = { read_run, true,
		   OP_DB_ROWS("run", "id, " OP_DB_RUN_COLUMNS ", " OP_DB_PACE_COLUMNS),
		   op_format1_runs },
	[EVENTS] = { read_event, true,
		     OP_DB_ROWS("event", "id, " OP_DB_EVENT_COLUMNS ", unit, sees, is_weighted"),
		     op_format1_events },
	[LOSSES] = { read_loss, false, OP_DB_ROWS("loss", "run, cause, samples"), NULL },
	[NOTES] = { read_note, false, OP_DB_ROWS("note", "text"), NULL },
	[IMAGES] = { read_image, true,
		     OP_DB_ROWS("image", "id, kind, path, identity, build_id, size, mtime_ns"),
		     NULL },
	[SEGMENTS] = { read_segment, false, OP_DB_ROWS("segment", "image, offset, size, address"),
		       NULL },
	[SYMBOLS] = { read_symbol, true, OP_DB_ROWS("symbol", "id, image, address, size, name"),
		      NULL },
	[LOCATIONS] = { read_location, true, OP_DB_ROWS("location", "id, image, address, symbol"),
			NULL },
	[FRAMES] = { read_frame, true, OP_DB_ROWS("frame", "id, caller, location"), NULL },
	[TASKS] = { read_task, true, OP_DB_ROWS("task", "id, " OP_DB_TASK_COLUMNS ", cgroup"),
		    op_format1_tasks },
	[OBJECTS] = { read_object, true, OP_DB_ROWS("object", "id, kind, name, instances"),
		      no_rows },
	[SAMPLES] = { read_sample, false, OP_DB_ROWS("sample", "id, " OP_DB_SAMPLE_COLUMNS),
		      op_format1_samples },
	[DETAILS] = { read_detail, false, OP_DB_ROWS("detail", OP_DB_DETAIL_COLUMNS), no_rows },
	[ARCS] = { read_arc, false, OP_DB_ROWS("arc", OP_DB_SAMPLE_COLUMNS), NULL },
	[TIMES] = { read_times, false, OP_DB_ROWS("timeline", "cpu, tick_ns, times"), no_rows },
	[STALLS] = { read_stall, false, OP_DB_ROWS("stall", OP_DB_STALL_COLUMNS), no_rows },
};

static struct op_error *trouble_of(const struct op_db_reader *reader)
{
	if (reader->no_memory)
		return op_error_no_memory();
	return reader->damage ? op_db_damaged(reader->path, reader->damage) : NULL;
}

static void take_row(sqlite3_context *context, int nr_columns _unused_, sqlite3_value **columns)
{
	struct op_db_reader *reader = sqlite3_user_data(context);
	enum op_db_table table = reader->table;

	reader->column = columns;
	if (tables[table].numbered && (u64)number(reader) != reader->rows[table] + 1)
		reader->damage = "rows are missing";
	if (!tables[table].read(reader))
		reader->no_memory = true;
	reader->rows[table]++;
	if (reader->no_memory || reader->damage)
		sqlite3_result_error_code(context, SQLITE_ABORT);
}

/* SQLite wants every aggregate to have a last step. */
static void end_rows(sqlite3_context *context _unused_)
{
}

struct op_error *op_db_read_table(struct op_db_reader *reader, sqlite3 *db, enum op_db_table table)
{
	const char *query = reader->format == 1 ? tables[table].format1_query : NULL;

	reader->table = table;
	if (sqlite3_create_function(db, OP_DB_TAKE_ROW, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, reader,
				    NULL, take_row, end_rows) != SQLITE_OK ||
	    sqlite3_exec(db, query ?: tables[table].query, NULL, NULL, NULL) != SQLITE_OK)
		return trouble_of(reader) ?: op_db_error(db, reader->path);
	return NULL;
}

/* The frames of recent stacks go after those of the table, and may repeat some of them. */
static u32 add_recent_frame(void *context, const struct op_frame_row *frame, bool *is_new _unused_)
{
	struct op_db_reader *reader = context;
	struct op_frame_row row = { optional_index_of(reader, FRAMES, frame->caller),
				    index_of(reader, LOCATIONS, frame->location) };

	return add_frame(reader, row) && !reader->damage ? (u32)++reader->rows[FRAMES] : 0;
}

static bool add_recent_sample(struct op_db_reader *reader, const struct op_whole_sample *sample)
{
	struct op_sample_row row = sample->row;

	row.frame = index_of(reader, FRAMES, row.frame);
	row.task = index_of(reader, TASKS, row.task);
	row.event = index_of(reader, EVENTS, row.event);
	row.flags &= OP_STORED_FLAGS;
	row.detail = OP_NONE;
	add_to_total(reader, &reader->total, (s64)row.count, MAX_TOTAL);
	return add_sample(reader, sample->id, row) &&
		(!sample->has_detail ||
		 add_detail(reader, (u32)reader->session->samples.count - 1, (s64)row.weight,
			    sample->detail));
}

struct op_error *op_db_read_recent(struct op_db_reader *reader, sqlite3 *db)
{
	_cleanup_(op_recent_deinit) struct op_recent recent = {};
	struct op_error *err =
		op_recent_read(&recent, db, reader->path, OP_RECENT_START, OP_RECENT_END);

	if (err)
		return err;
	if (!op_recent_make_frames(&recent, add_recent_frame, reader))
		return trouble_of(reader) ?: op_error_no_memory();
	op_array_for_each(sample, &recent.samples) {
		if (sample->row.frame && !add_recent_sample(reader, sample))
			return op_error_no_memory();
	}
	return trouble_of(reader);
}
