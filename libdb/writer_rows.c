// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/statements.h"

u32 op_db_put_run(struct op_db_writer *writer, u32 id, const struct op_run *row)
{
	const struct op_value values[] = {
		unless(id, 0),
		text(row->command),
		text(row->host),
		text(row->kernel),
		text(row->machine),
		text(row->cpu_model),
		text(row->sampler),
		text(row->cpus),
		number(row->cpu_khz),
		number(row->started),
		number(row->updated),
		number(row->frequency),
		number(row->depth),
		number(row->separate),
		number(row->only_pid),
		number(row->duration_ns),
		number(row->cpu_ns),
		number(row->taken),
		number(row->absorbed_nmis),
		number(row->finished),
	};

	return op_sql_insert(writer, PUT_RUN, VALUES(values));
}

u32 op_db_put_event(struct op_db_writer *writer, u32 id, const struct op_event_row *row)
{
	const struct op_value values[] = {
		unless(id, 0),
		number(row->run),
		text(row->name),
		number(row->count),
		number(row->unit_mask),
		number(row->period),
		number(row->interrupts),
		number(row->throttled_ns),
		number(row->starved_ns),
		number(row->unsupported_cpus),
		number(row->is_hardware),
	};

	return op_sql_insert(writer, PUT_EVENT, VALUES(values));
}

u32 op_db_put_image(struct op_db_writer *writer, u32 id, const struct op_image_row *row)
{
	const struct op_value values[] = {
		unless(id, 0),	       text(op_image_kind_names[row->kind]),
		text(row->path),       text(row->identity),
		text(row->build_id),   number(row->size),
		number(row->mtime_ns),
	};

	return op_sql_insert(writer, PUT_IMAGE, VALUES(values));
}

u32 op_db_find_image(struct op_db_writer *writer, const char *identity)
{
	const struct op_value values[] = { text(identity) };

	return op_sql_run(writer, FIND_IMAGE, VALUES(values));
}

void op_db_add_segment(struct op_db_writer *writer, u32 image, const struct op_segment *segment)
{
	const struct op_value values[] = { number(image), number((s64)segment->offset),
					   number((s64)segment->size),
					   number((s64)segment->address) };

	op_sql_run(writer, ADD_SEGMENT, VALUES(values));
}

void op_db_add_loss(struct op_db_writer *writer, const struct op_loss_row *row)
{
	const struct op_value values[] = { number(row->run), text(row->cause),
					   number(row->samples) };

	op_sql_run(writer, ADD_LOSS, VALUES(values));
}

void op_db_add_note(struct op_db_writer *writer, const char *note)
{
	const struct op_value values[] = { text(note) };

	op_sql_run(writer, ADD_NOTE, VALUES(values));
}

void op_db_add_file(struct op_db_writer *writer, const char *build_id, const void *bytes,
		    size_t size)
{
	const struct op_value values[] = { text(build_id), { VALUE_BLOB, (s64)size, bytes } };

	op_sql_run(writer, ADD_FILE, VALUES(values));
}

static struct op_value cpu_or_none(u32 cpu)
{
	return number(cpu == OP_NONE ? -1 : (s64)cpu);
}

static void add_count(struct op_db_writer *writer, enum op_statement which,
		      const struct op_sample_row *row)
{
	const struct op_value values[] = {
		number(row->frame),    number(row->task),  number(row->event),
		cpu_or_none(row->cpu), number(row->flags), number((s64)row->count),
	};

	op_sql_run(writer, which, VALUES(values));
}

void op_db_add_sample(struct op_db_writer *writer, const struct op_sample_row *row)
{
	add_count(writer, ADD_SAMPLE, row);
}

/* Backwards from @end, and at a tenth of printf()'s cost. Returns the first digit. */
static char *prepend_number(char *end, u64 value)
{
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
	return end;
}

/* A JSON object, which SQL can take apart. Returns its start; @end is that of enough room. */
static const char *format_counts(char *end, const struct op_recent_row *row)
{
	*--end = '\0';
	*--end = '}';
	for (u32 i = 0; i < row->nr_counts; i++) {
		if (i)
			*--end = ',';
		end = prepend_number(end, row->counts[i].samples);
		*--end = ':';
		*--end = '"';
		end = prepend_number(end, row->counts[i].frame);
		*--end = '"';
	}
	*--end = '{';
	return end;
}

u32 op_db_put_recent(struct op_db_writer *writer, u32 id, const struct op_recent_row *row)
{
	size_t size = (row->nr_counts + 1) * sizeof("\"4294967295\":18446744073709551615");
	_cleanup_free_ char *room = malloc(size);
	const struct op_value values[] = {
		unless(id, 0),	    number(row->task),
		number(row->event), cpu_or_none(row->cpu),
		number(row->flags), text(room ? format_counts(room + size, row) : NULL),
	};

	if (!room && !writer->error)
		writer->error = op_error_no_memory();
	return op_sql_insert(writer, PUT_RECENT, VALUES(values));
}

void op_db_settle(struct op_db_writer *writer)
{
	op_sql_execute(writer,
		       "INSERT INTO sample " OP_DB_RECENT_SAMPLES " WHERE true ORDER BY 1"
		       " ON CONFLICT DO UPDATE SET count = count + excluded.count;"
		       "DELETE FROM recent");
}

void op_db_add_arc(struct op_db_writer *writer, const struct op_sample_row *row)
{
	add_count(writer, ADD_ARC, row);
}

u32 op_db_symbol(struct op_db_writer *writer, const struct op_symbol_row *row)
{
	const struct op_value values[] = { number(row->image), number((s64)row->address),
					   number(row->size), text(row->name) };
	u32 id = op_sql_run(writer, FIND_SYMBOL, VALUES(values));

	return id ?: op_sql_insert(writer, ADD_SYMBOL, VALUES(values));
}

/* These indexes double the cost of a new row, and most recordings never look one up. */
static u32 find_in_stacks(struct op_db_writer *writer, enum op_statement which,
			  const struct op_value *values, int count)
{
	op_sql_write_batches(writer);
	if (!writer->stacks_indexed)
		op_sql_execute(writer, op_db_create_stack_indexes);
	writer->stacks_indexed = true;
	return op_sql_run(writer, which, values, count);
}

u32 op_db_location(struct op_db_writer *writer, const struct op_location_row *row, bool is_new)
{
	const struct op_value values[] = { number(row->image), number((s64)row->address),
					   unless(row->symbol, 0) };

	return (is_new ? 0 : find_in_stacks(writer, FIND_LOCATION, VALUES(values))) ?:
		op_sql_add_to_batch(writer, &writer->locations, values);
}

u32 op_db_task(struct op_db_writer *writer, const struct op_task_row *row)
{
	const struct op_value values[] = { text(row->command), unless(row->application, 0),
					   unless(row->tgid, OP_NONE), unless(row->tid, OP_NONE),
					   number(row->is_target) };

	return op_sql_run(writer, FIND_TASK, VALUES(values)) ?:
		op_sql_insert(writer, ADD_TASK, VALUES(values));
}

u32 op_db_frame(struct op_db_writer *writer, const struct op_frame_row *row, bool *is_new)
{
	const struct op_value values[] = { unless(row->caller, 0), number(row->location) };
	u32 id = *is_new ? 0 : find_in_stacks(writer, FIND_FRAME, VALUES(values));

	*is_new = !id;
	return id ?: op_sql_add_to_batch(writer, &writer->frames, values);
}

void op_db_name_locations(struct op_db_writer *writer, u32 image,
			  u32 (*find)(void *context, u64 address), void *context)
{
	const struct op_value key[] = { number(image) };
	sqlite3_stmt *locations = op_sql_bind(writer, IMAGE_LOCATIONS, VALUES(key));
	int result = SQLITE_DONE;

	op_sql_write_batches(writer);

	while (locations && (result = sqlite3_step(locations)) == SQLITE_ROW) {
		u32 symbol = find(context, sqlite3_column_int64(locations, 1));
		const struct op_value values[] = { number(symbol),
						   number(sqlite3_column_int64(locations, 0)) };

		if (symbol)
			op_sql_run(writer, NAME_LOCATION, VALUES(values));
	}
	if (result != SQLITE_DONE)
		op_sql_fail(writer);
	sqlite3_reset(locations);
}
