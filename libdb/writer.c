// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/merge.h"
#include "libdb/scheduler.h"
#include "libdb/timeline.h"
#include "libdb/writer.h"

/*
 * Merging reads all of the file's frames. A session with times grows with its run in any case, so
 * there it pays only until the file has this many times the part's frames, and some more.
 */
#define MERGED_PARTS 2
#define ALWAYS_MERGED_FRAMES 250000

/* In all tables but those of frames and samples, an ID is the index plus one. None is null. */
static struct op_value id_of(u32 index)
{
	return unless(index + 1, 0);
}

/* @values has @count values so far, and room for the fields of @row. */
static void put_fields(struct op_sql *sql, enum op_statement which, struct op_value *values,
		       int count, const struct op_field *fields, const void *row)
{
	for (const struct op_field *field = fields; field->kind; field++)
		values[count++] = op_field_get(field, row);
	op_sql_run(sql, which, values, count);
}

static void write_runs(struct op_sql *sql, const struct op_session *part)
{
	struct op_value values[2 + OP_MAX_FIELDS];

	for (u32 i = 0; i < part->runs.count; i++) {
		values[0] = id_of(i);
		put_fields(sql, PUT_RUN, values, 1, op_run_fields, &part->runs.items[i]);
	}
	for (u32 i = 0; i < part->events.count; i++) {
		values[0] = id_of(i);
		values[1] = id_of(part->events.items[i].run);
		put_fields(sql, PUT_EVENT, values, 2, op_event_fields, &part->events.items[i]);
	}
	op_array_for_each(row, &part->losses) {
		const struct op_value loss[] = { id_of(row->run), text(row->cause),
						 number(row->samples) };

		op_sql_run(sql, PUT_LOSS, VALUES(loss));
	}
	op_array_for_each(note, &part->notes) {
		values[0] = text(*note);
		op_sql_run(sql, PUT_NOTE, values, 1);
	}
	op_array_for_each(row, &part->markers) {
		values[0] = id_of(row->run);
		put_fields(sql, ADD_MARKER, values, 1, op_marker_fields, row);
	}
}

static void write_images(struct op_sql *sql, const struct op_session *part)
{
	for (u32 i = 0; i < part->images.count; i++) {
		struct op_value values[1 + OP_MAX_FIELDS] = { id_of(i) };

		put_fields(sql, PUT_IMAGE, values, 1, op_image_fields, &part->images.items[i]);
	}
	op_array_for_each(row, &part->segments) {
		const struct op_value values[] = { id_of(row->image),
						   number((s64)row->segment.offset),
						   number((s64)row->segment.size),
						   number((s64)row->segment.address) };

		op_sql_run(sql, PUT_SEGMENT, VALUES(values));
	}
	op_array_for_each(row, &part->files) {
		const struct op_value values[] = { text(row->build_id),
						   blob(row->bytes, row->size) };

		op_sql_run(sql, PUT_FILE, VALUES(values));
	}
}

/* Adds a row to @page, and writes that once it is full. */
static void pack(struct op_sql *sql, enum op_statement which, struct op_packed_page *page,
		 const s64 *row, int nr_columns)
{
	for (int i = 0; i < nr_columns; i++)
		page->columns[i][page->size] = row[i];
	if (++page->size < OP_PACKED_ROWS)
		return;
	op_sql_put_page(sql, which, page, nr_columns);
	page->first += page->size;
	page->size = 0;
}

/* A symbol never changes, but a location may get its name late. */
static void write_names(struct op_sql *sql, const struct op_session *part)
{
	struct op_packed_page page = { .first = 1 };

	for (u32 i = op_sql_run(sql, LAST_SYMBOL, NULL, 0); i < part->symbols.count; i++) {
		const struct op_symbol_row *row = &part->symbols.items[i];
		const struct op_value values[] = { id_of(row->image), number((s64)row->address),
						   number(row->size), text(row->name) };

		op_sql_run(sql, ADD_SYMBOL, VALUES(values));
	}
	op_array_for_each(location, &part->locations) {
		const s64 row[] = { [OP_PACKED_IMAGE] = location->image + 1,
				    [OP_PACKED_HIGH] = (u32)(location->address >> 32),
				    [OP_PACKED_LOW] = (u32)location->address,
				    [OP_PACKED_SYMBOL] = (u32)(location->symbol + 1) };

		pack(sql, PUT_LOCATION_PAGE, &page, VALUES(row));
	}
	op_sql_put_page(sql, PUT_LOCATION_PAGE, &page, OP_NR_LOCATION_COLUMNS);
}

static void write_tasks_and_objects(struct op_sql *sql, const struct op_session *part)
{
	for (u32 i = op_sql_run(sql, LAST_TASK, NULL, 0); i < part->tasks.count; i++) {
		const struct op_task_row *row = &part->tasks.items[i];
		const struct op_value values[] = {
			text(row->command),
			id_of(row->application),
			unless(row->tgid, OP_NONE),
			unless(row->tid, OP_NONE),
			number(row->is_target),
			row->cgroup && row->cgroup[0] ? text(row->cgroup) : id_of(OP_NONE),
		};

		op_sql_run(sql, ADD_TASK, VALUES(values));
	}
	for (u32 i = 0; i < part->objects.count; i++) {
		const struct op_object_row *row = &part->objects.items[i];
		const struct op_value values[] = { id_of(i), text(row->kind), text(row->name),
						   number(row->instances) };

		op_sql_run(sql, PUT_OBJECT, VALUES(values));
	}
}

static struct op_value id_of_frame(const struct op_row_ids *ids, u32 frame)
{
	return frame == OP_NONE ? id_of(OP_NONE) : number(ids->frames[frame]);
}

/* SQLite gives each new row the ID after the highest, which is @last at first. */
static void write_frames(struct op_sql *sql, const struct op_session *part,
			 const struct op_row_ids *ids, u32 last)
{
	struct op_value values[2 * OP_FRAMES_AT_ONCE];
	int count = 0;

	for (u32 i = 0; i < part->frames.count; i++) {
		if (ids->frames[i])
			continue;
		ids->frames[i] = ++last;
		values[count++] = id_of_frame(ids, part->frames.items[i].caller);
		values[count++] = id_of(part->frames.items[i].location);
		if (count < (int)ARRAY_SIZE(values))
			continue;
		op_sql_run(sql, ADD_FRAMES, values, count);
		count = 0;
	}
	for (int i = 0; i < count; i += 2)
		op_sql_run(sql, ADD_FRAME, &values[i], 2);
}

static void describe_sample(const struct op_sample_row *sample, const struct op_row_ids *ids,
			    s64 row[OP_NR_SAMPLE_COLUMNS])
{
	row[OP_PACKED_FRAME] = ids->frames[sample->frame];
	row[OP_PACKED_TASK] = sample->task + 1;
	row[OP_PACKED_EVENT] = sample->event + 1;
	row[OP_PACKED_CPU] = cpu_or_none(sample->cpu);
	row[OP_PACKED_FLAGS] = sample->flags;
	row[OP_PACKED_COUNT] = (s64)sample->count;
}

static struct op_frame_facts describe_frame(const void *context, u32 frame)
{
	const struct op_session *part = context;
	const struct op_frame_row *row = &part->frames.items[frame];
	const struct op_location_row *location = &part->locations.items[row->location];

	return (struct op_frame_facts){ row->caller, &part->images.items[location->image],
					location->symbol == OP_NONE ?
						NULL :
						part->symbols.items[location->symbol].name,
					location->symbol };
}

static void write_detail(struct op_sql *sql, const struct op_stacks *stacks, u32 index,
			 const struct op_row_ids *ids)
{
	const struct op_session *part = stacks->context;
	const struct op_sample_row *sample = &part->samples.items[index];
	const struct op_detail_row *row = &part->details.items[sample->detail];
	const struct op_event_row *event = &part->events.items[sample->event];
	bool is_wait = op_event_is_of_states(event);
	u32 waits = is_wait ? op_frame_that_waits(stacks, sample->frame) : OP_NONE;
	u32 wakes = is_wait && row->cause_frame != OP_NONE ?
		op_frame_that_wakes(stacks, row->cause_frame) :
		OP_NONE;
	const struct op_value values[] = {
		number(ids->samples[index]),
		number((s64)sample->weight),
		number((s64)row->longest),
		number(row->state),
		id_of(row->object),
		id_of(row->cause_task),
		number(wakes == OP_NONE ? row->cause_flags :
					  op_flags_of_waker(stacks, wakes, row->cause_flags)),
		id_of_frame(ids, row->cause_frame),
		id_of_frame(ids, waits),
		id_of_frame(ids, wakes),
	};

	op_sql_run(sql, ADD_DETAIL, VALUES(values));
}

static void write_samples(struct op_sql *sql, const struct op_session *part,
			  const struct op_row_ids *ids)
{
	struct op_packed_page page = { .first = op_sql_run(sql, LAST_SAMPLE, NULL, 0) + 1 };
	_cleanup_free_ u8 *roles = calloc(part->symbols.count + 1, 1);
	const struct op_stacks stacks = { describe_frame, part, roles };
	s64 row[OP_NR_SAMPLE_COLUMNS];

	if (!roles) {
		op_sql_fail(sql, op_error_no_memory());
		return;
	}
	for (u32 i = 0; i < part->samples.count; i++) {
		const struct op_sample_row *sample = &part->samples.items[i];

		if (ids->samples[i])
			continue;
		ids->samples[i] = page.first + page.size;
		describe_sample(sample, ids, row);
		pack(sql, PUT_SAMPLE_PAGE, &page, VALUES(row));
		if (sample->detail != OP_NONE)
			write_detail(sql, &stacks, i, ids);
	}
	op_sql_put_page(sql, PUT_SAMPLE_PAGE, &page, OP_NR_SAMPLE_COLUMNS);
	op_array_for_each(arc, &part->arcs) {
		struct op_value values[OP_NR_SAMPLE_COLUMNS];

		describe_sample(arc, ids, row);
		for (int i = 0; i < OP_NR_SAMPLE_COLUMNS; i++)
			values[i] = number(row[i]);
		op_sql_run(sql, ADD_ARC, VALUES(values));
	}
}

/* The greatest unit that all times are multiples of. */
static s64 tick_of(const struct op_session *part)
{
	u64 tick = 0;

	op_array_for_each(time, &part->times) {
		u64 other = time->time_ns < 0 ? -(u64)time->time_ns : (u64)time->time_ns;

		while (tick) {
			u64 rest = other % tick;

			other = tick;
			tick = rest;
		}
		tick = other;
	}
	return (s64)MAX(tick % INT64_MAX, 1);
}

struct cpu_times {
	u64 key;
	struct op_timeline_cursor cursor;
	struct op_bytes bytes;
};

static void write_times(struct op_sql *sql, const struct op_session *part,
			const struct op_row_ids *ids)
{
	_cleanup_table_ struct op_table cpus = OP_TABLE(struct cpu_times);
	struct cpu_times *cpu = NULL;
	s64 tick_ns = tick_of(part);

	op_array_for_each(time, &part->times) {
		struct op_time_row row = *time;

		if (!cpu || cpu->key != time->cpu)
			cpu = op_table_get(&cpus, &(u64){ time->cpu });
		if (!cpu) {
			op_sql_fail(sql, op_error_no_memory());
			break;
		}
		cpu->cursor.tick_ns = tick_ns;
		row.sample = ids->samples[row.sample];
		op_timeline_pack(&cpu->cursor, &cpu->bytes, &row);
	}
	for (u32 i = 0; i < cpus.count; i++) {
		const struct cpu_times *times = op_table_at(&cpus, i);
		const struct op_value values[] = { number(cpu_or_none((u32)times->key)),
						   number(tick_ns),
						   blob(times->bytes.items, times->bytes.count) };

		if (times->bytes.no_memory)
			op_sql_fail(sql, op_error_no_memory());
		op_sql_run(sql, ADD_TIMES, VALUES(values));
		free(times->bytes.items);
	}
	op_array_for_each(row, &part->stalls) {
		const struct op_value values[] = {
			id_of(row->run),       number(row->cpu), number(row->irqs_off),
			number(row->start_ns), number(row->ns),	 number(row->uncertainty_ns),
			number(row->lost_ns)
		};

		op_sql_run(sql, ADD_STALL, VALUES(values));
	}
}

static bool is_worth_merging(const struct op_session *part, u32 stored_frames)
{
	if (!stored_frames || !part->frames.count)
		return false;
	return !part->times.count ||
		stored_frames <= MERGED_PARTS * part->frames.count + ALWAYS_MERGED_FRAMES;
}

void op_db_write(struct op_sql *sql, const struct op_session *part,
		 const struct op_frame_tree *tree)
{
	_cleanup_free_ u32 *all = calloc(part->frames.count + part->samples.count + 1, sizeof(u32));
	u32 stored_frames = op_sql_run(sql, LAST_FRAME, NULL, 0);
	struct op_row_ids ids;

	if (!all) {
		op_sql_fail(sql, op_error_no_memory());
		return;
	}
	ids = (struct op_row_ids){ all, all + part->frames.count };
	write_runs(sql, part);
	write_images(sql, part);
	write_names(sql, part);
	write_tasks_and_objects(sql, part);
	if (tree && is_worth_merging(part, stored_frames))
		op_db_merge(sql, tree, &ids);
	write_frames(sql, part, &ids, stored_frames);
	write_samples(sql, part, &ids);
	write_times(sql, part, &ids);
}
