/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the builder's files share. Only they look inside. */
#ifndef OP_LIBDB_BUILDER_STATE_H
#define OP_LIBDB_BUILDER_STATE_H

#include "libdb/fields.h"
#include "libdb/frame_tree.h"
#include "libdb/log_format.h"

/*
 * What the segment defines. References are the segment's numbers, and texts lie in its bytes. An
 * index is that of the row in the session, or OP_NONE until a sample needs one.
 */
struct op_logged_image {
	struct op_image_row row;
	const char *problem;
	struct op_cursor segments;
	u32 index;
};

struct op_logged_symbol {
	struct op_symbol_row row;
	u32 index;
};

struct op_logged_location {
	struct op_location_row row;
	bool has_new_name;
};

struct op_logged_task {
	struct op_task_row row;
	u32 index;
};

struct op_logged_object {
	struct op_object_row row;
	u32 index;
};

/* The part of a flight recorder's run that its log still has. */
struct op_log_window {
	bool is_open; /* otherwise the write is of another kind of run */
	s64 start; /* in the log's times */
	OP_ARRAY(u64) corrections; /* of the segment's figures */
	size_t next;
};

struct op_builder {
	struct op_session *session;
	struct op_session_mark first;
	const char *shown;
	const char *damage;
	bool no_memory;

	/* These find the session's rows by their contents. */
	struct op_table images, symbols, locations, tasks, objects;

	/* Of the segment. */
	OP_ARRAY(struct op_logged_image) logged_images;
	OP_ARRAY(struct op_logged_symbol) logged_symbols;
	OP_ARRAY(struct op_logged_location) logged_locations;
	OP_ARRAY(u32) location_indexes; /* these are apart, as each frame needs one */
	OP_ARRAY(struct op_log_piece) pieces;
	OP_ARRAY(struct op_logged_task) logged_tasks;
	OP_ARRAY(struct op_logged_object) logged_objects;
	struct op_table steps; /* from a frame through a piece */
	struct op_log_window window;
	bool is_last_segment;

	/* Of the write. Its run is the session's last. */
	OP_ARRAY(u32) events; /* the index for each counter, or OP_NONE */
	s64 tick_ns;
	bool keeps_cpus;

	/* Of the part. */
	struct op_frame_tree frames;
	struct op_table details;
	struct op_table samples;
	u32 first_sample;

	u64 total; /* of all counts */
	u64 total_weight;
};

/* builder_names.c has the rows that stacks and samples refer to. */
void op_builder_index_rows(struct op_builder *builder);
void op_builder_forget_segment(struct op_builder *builder);
/* Call the first for each write of a segment, and then the second, before any sample. */
void op_builder_define(struct op_builder *builder, const struct op_log_write *write);
void op_builder_apply_news(struct op_builder *builder);
/* Each returns the index for a number in the segment, or OP_NONE after it has noted the trouble. */
u32 op_builder_new_location(struct op_builder *builder, u32 number);
u32 op_builder_task(struct op_builder *builder, u32 number);
u32 op_builder_object(struct op_builder *builder, u32 number);
void op_builder_add_note(struct op_builder *builder, const char *text);

/* builder_samples.c. Returns how many of the samples count as taken. */
u64 op_builder_count(struct op_builder *builder, struct op_cursor record);
void op_builder_init_counts(struct op_builder *builder);

/* builder_window.c. Each turns figures of the log into those of the session. @known may be NULL. */
void op_window_fit_run(struct op_builder *builder, struct op_run *run, const struct op_run *known,
		       u64 start_time);
void op_window_fit_event(struct op_builder *builder, struct op_event_row *event,
			 const struct op_event_row *known);
s64 op_window_taken(const struct op_builder *builder, s64 taken);

static inline bool op_builder_is_sound(const struct op_builder *builder)
{
	return !builder->damage && !builder->no_memory;
}

static inline u32 op_builder_refuse(struct op_builder *builder)
{
	builder->damage = builder->damage ?: "its log makes no sense";
	return OP_NONE;
}

/* Whether @record has another item, and all is well so far. */
static inline bool op_builder_has_item(struct op_builder *builder, const struct op_cursor *record)
{
	if (record->has_overrun)
		op_builder_refuse(builder);
	return record->at != record->end && op_builder_is_sound(builder);
}

/* Returns the session's copy of @text. */
static inline const char *op_builder_keep(struct op_builder *builder, const char *text)
{
	text = op_strings_add(&builder->session->strings, text);
	builder->no_memory |= !text;
	return text ?: "";
}

static inline void op_builder_take_fields(struct op_builder *builder, struct op_cursor *record,
					  const struct op_field *fields, void *row)
{
	for (const struct op_field *field = fields; field->kind; field++) {
		struct op_value value = {};

		if (op_field_is_text(field))
			value.text = op_builder_keep(builder, op_cursor_text(record));
		else
			value.number = (s64)op_cursor_unsigned(record);
		if (field->kind == OP_FIELD_COUNT && value.number > OP_MAX_TOTAL)
			op_builder_refuse(builder);
		builder->damage = op_field_set(field, row, value) ?: builder->damage;
	}
}

#define op_builder_push(builder, array, row) ((builder)->no_memory |= !op_array_push(array, row))

#endif
