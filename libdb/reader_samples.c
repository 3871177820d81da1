// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads locations, frames and samples, whether they are rows, packed pages or recent rows. */
#include "libdb/reader_state.h"
#include "libdb/recent.h"
#include "libdb/timeline.h"

/* Leaves the page empty if it is damaged. */
static void unpack_page(struct op_db_reader *reader, struct op_packed_page *page, int nr_columns)
{
	if (!op_db_unpack_page(page, reader->column, nr_columns))
		reader->damage = OP_DB_BAD_PAGE;
}

static bool add_location(struct op_db_reader *reader, struct op_location_row row)
{
	if (!reader->damage && row.symbol != OP_NONE &&
	    reader->session->symbols.items[row.symbol].image != row.image)
		reader->damage = "an address has the name of another image";
	if (reader->damage)
		return true;
	if (reader->coarse)
		return op_coarse_add_location(reader->coarse, &row);
	return op_array_push(&reader->session->locations, row);
}

bool op_db_read_location_page(struct op_db_reader *reader)
{
	struct op_packed_page page;

	unpack_page(reader, &page, OP_NR_LOCATION_COLUMNS);
	if (page.size && page.first != reader->rows[LOCATIONS] + 1)
		reader->damage = "rows are missing";
	for (u32 i = 0; i < page.size; i++) {
		struct op_location_row row = {
			.image = index_of(reader, IMAGES, page.columns[OP_PACKED_IMAGE][i]),
			.symbol = optional_index_of(reader, SYMBOLS,
						    page.columns[OP_PACKED_SYMBOL][i]),
			.address = (u64)page.columns[OP_PACKED_HIGH][i] << 32 |
				page.columns[OP_PACKED_LOW][i],
		};

		if (!add_location(reader, row))
			return false;
	}
	reader->rows[LOCATIONS] += page.size;
	return true;
}

bool op_db_read_location(struct op_db_reader *reader)
{
	struct op_location_row row;

	row.image = reference(reader, IMAGES);
	row.address = number(reader);
	row.symbol = optional_reference(reader, SYMBOLS);
	return add_location(reader, row);
}

static bool add_frame(struct op_db_reader *reader, struct op_frame_row row)
{
	u16 depth = 1;

	if (reader->damage)
		return true;
	if (row.caller != OP_NONE)
		depth += reader->depths.items[row.caller - reader->first[FRAMES]];
	if (depth > OP_MAX_STORED_FRAMES)
		reader->damage = "a stack is too deep";
	return op_array_push(&reader->depths, depth) &&
		(reader->coarse ? op_coarse_add_frame(reader->coarse, &row) :
				  op_array_push(&reader->session->frames, row));
}

bool op_db_read_frame(struct op_db_reader *reader)
{
	u32 caller = optional_reference(reader, FRAMES);

	return add_frame(reader, (struct op_frame_row){ caller, reference(reader, LOCATIONS) });
}

static int compare_spans(const void *left, const void *right, void *context _unused_)
{
	const struct op_sample_span *a = left, *b = right;

	return COMPARE(a->id, b->id);
}

/* The IDs of rows and of pages may alternate in format 3. */
static void sort_spans(struct op_db_reader *reader)
{
	if (reader->spans_are_sorted)
		return;
	op_array_sort(&reader->spans, compare_spans, NULL);
	for (size_t i = 1; i < reader->spans.count; i++) {
		const struct op_sample_span *span = &reader->spans.items[i];

		if (span->id - span[-1].id < span[-1].count)
			reader->damage = "two samples have one ID";
	}
	reader->spans_are_sorted = true;
}

struct op_error *op_db_check_sample_ids(struct op_db_reader *reader)
{
	sort_spans(reader);
	return op_db_trouble_of(reader);
}

/* Returns OP_NONE, and notes the damage, if this file has no such sample. */
static u32 index_of_sample(struct op_db_reader *reader, u64 id)
{
	const struct op_sample_span *span;
	size_t rank;

	sort_spans(reader);
	rank = op_array_rank(&reader->spans, id, id);
	span = rank ? &reader->spans.items[rank - 1] : NULL;
	if (span && id - span->id < span->count)
		return span->index + (u32)(id - span->id);
	reader->damage = "a row refers to a sample that is not there";
	return OP_NONE;
}

/* Notes the IDs of the next @count samples. Those of format 1 have none. */
static bool add_ids(struct op_db_reader *reader, u64 id, u32 count)
{
	struct op_sample_span span = { id, reader->next_sample, count };

	reader->next_sample += count;
	reader->spans_are_sorted = false;
	if (reader->spans.count) {
		struct op_sample_span *last = &reader->spans.items[reader->spans.count - 1];

		if (last->id + last->count == id && last->index + last->count == span.index) {
			last->count += count;
			return true;
		}
	}
	return reader->format == 1 || op_array_push(&reader->spans, span);
}

/* @values has the columns of a sample, @step apart. */
static inline struct op_sample_row check_sample(struct op_db_reader *reader, const s64 *values,
						size_t step)
{
	u64 samples =
		add_to_total(reader, &reader->total,
			     not_negative(reader, values[OP_PACKED_COUNT * step]), OP_MAX_TOTAL);

	return (struct op_sample_row){
		.frame = index_of(reader, FRAMES, values[OP_PACKED_FRAME * step]),
		.task = index_of(reader, TASKS, values[OP_PACKED_TASK * step]),
		.event = index_of(reader, EVENTS, values[OP_PACKED_EVENT * step]),
		.cpu = (u32)values[OP_PACKED_CPU * step],
		.flags = (u32)values[OP_PACKED_FLAGS * step] & OP_STORED_FLAGS,
		.detail = OP_NONE,
		.count = samples,
		.weight = samples,
	};
}

static struct op_sample_row take_sample(struct op_db_reader *reader)
{
	s64 values[OP_NR_SAMPLE_COLUMNS];

	for (int i = 0; i < OP_NR_SAMPLE_COLUMNS; i++)
		values[i] = number(reader);
	return check_sample(reader, values, 1);
}

static inline bool add_sample(struct op_db_reader *reader, const struct op_sample_row *row)
{
	if (reader->damage)
		return true;
	if (reader->coarse)
		return op_coarse_add_sample(reader->coarse, row);
	return op_array_push(&reader->session->samples, *row);
}

bool op_db_read_sample_page(struct op_db_reader *reader)
{
	struct op_packed_page page;
	bool whole;

	unpack_page(reader, &page, OP_NR_SAMPLE_COLUMNS);
	whole = add_ids(reader, page.first, page.size);
	for (u32 i = 0; whole && i < page.size; i++) {
		struct op_sample_row row =
			check_sample(reader, (const s64 *)page.columns + i, OP_PACKED_ROWS);

		whole = add_sample(reader, &row);
	}
	return whole;
}

bool op_db_read_sample(struct op_db_reader *reader)
{
	u64 id = number(reader);
	struct op_sample_row row = take_sample(reader);

	return add_ids(reader, id, 1) && add_sample(reader, &row);
}

/* The references in @detail are still IDs. */
static bool add_detail(struct op_db_reader *reader, u32 index, s64 weight,
		       struct op_detail_row detail)
{
	struct op_session *session = reader->session;

	/* A coarse reader has been told that there are no details, by a damaged index. */
	if (reader->coarse)
		reader->damage = "an index does not match its table";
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

bool op_db_read_detail(struct op_db_reader *reader)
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

bool op_db_read_arc(struct op_db_reader *reader)
{
	return op_array_push(&reader->session->arcs, take_sample(reader));
}

bool op_db_read_times(struct op_db_reader *reader)
{
	struct op_time_row row = { .cpu = (u32)number(reader) };
	struct op_timeline_cursor cursor = { .tick_ns = amount(reader) };
	struct op_cursor bytes = { .at = sqlite3_value_blob(*reader->column) };

	if (bytes.at)
		bytes.end = bytes.at + sqlite3_value_bytes(*reader->column);
	while (!reader->damage && bytes.at != bytes.end) {
		if (op_timeline_unpack(&cursor, &bytes, &row))
			row.sample = index_of_sample(reader, row.sample);
		else
			reader->damage = "its times make no sense";
		if (!op_array_push(&reader->session->times, row))
			return false;
	}
	return true;
}

/* These go after the frames of the table, and may repeat some. Returns false without memory. */
static bool add_recent_frames(struct op_db_reader *reader, struct op_recent *recent)
{
	_cleanup_(op_frame_tree_deinit) struct op_frame_tree tree =
		op_frame_tree_of(reader->session);

	op_array_for_each(stack, &recent->stacks) {
		u32 frame = OP_NONE;

		for (size_t i = stack->start; i < stack->start + stack->length; i++) {
			const struct op_recent_list *piece =
				&recent->pieces.items[recent->stack_pieces.items[i]];
			const u32 *locations = &recent->piece_locations.items[piece->start];

			for (u32 j = 0; j < piece->length; j++) {
				frame = op_frame_tree_add(
					&tree, frame, index_of(reader, LOCATIONS, locations[j]));
				if (frame == OP_NONE)
					return false;
			}
		}
		stack->frame = frame - reader->first[FRAMES] + 1;
	}
	reader->rows[FRAMES] = reader->session->frames.count - reader->first[FRAMES];
	return true;
}

static u32 frame_of_stack(const struct op_recent *recent, u32 number)
{
	return number ? recent->stacks.items[number - 1].frame : 0;
}

static bool add_recent_sample(struct op_db_reader *reader, const struct op_recent_sample *sample)
{
	struct op_sample_row row = sample->row;

	row.frame = index_of(reader, FRAMES, row.frame);
	row.task = index_of(reader, TASKS, row.task);
	row.event = index_of(reader, EVENTS, row.event);
	row.flags &= OP_STORED_FLAGS;
	row.detail = OP_NONE;
	add_to_total(reader, &reader->total, (s64)row.count, OP_MAX_TOTAL);
	return add_ids(reader, sample->id, 1) && add_sample(reader, &row) &&
		(!sample->has_detail ||
		 add_detail(reader, (u32)reader->session->samples.count - 1, (s64)row.weight,
			    sample->detail));
}

struct op_error *op_db_read_recent(struct op_db_reader *reader, sqlite3 *db)
{
	_cleanup_(op_recent_deinit) struct op_recent recent = {};
	struct op_error *err = op_recent_read(&recent, db, reader->path);

	if (err)
		return err;
	if (!add_recent_frames(reader, &recent))
		return op_error_no_memory();
	op_array_for_each(sample, &recent.samples) {
		sample->row.frame = frame_of_stack(&recent, sample->row.frame);
		sample->detail.cause_frame = frame_of_stack(&recent, sample->detail.cause_frame);
		if (sample->row.frame && !add_recent_sample(reader, sample))
			return op_error_no_memory();
	}
	return op_db_trouble_of(reader);
}
