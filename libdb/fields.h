/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stored fields of runs, events, images and markers, in the log and in the session's file. */
#ifndef OP_LIBDB_FIELDS_H
#define OP_LIBDB_FIELDS_H

#include "lib/base/bytes.h"

struct op_value {
	enum {
		OP_VALUE_NULL,
		OP_VALUE_NUMBER,
		OP_VALUE_TEXT,
		OP_VALUE_BLOB
	} type;
	s64 number; /* or the size of a blob */
	const char *text;
};

enum op_field_kind {
	OP_FIELD_END,
	OP_FIELD_NUMBER,
	OP_FIELD_AMOUNT, /* a number that is not negative */
	OP_FIELD_COUNT, /* an amount that reports add up, so that its total has a limit */
	OP_FIELD_BITS,
	OP_FIELD_BOOL,
	/* The rest are stored as text. */
	OP_FIELD_TEXT,
	OP_FIELD_BUILD_ID,
	OP_FIELD_UNIT,
	OP_FIELD_IMAGE_KIND,
};

struct op_field {
	enum op_field_kind kind;
	size_t offset;
};

#define OP_MAX_FIELDS 26

/* Each is in the order of its table's columns, without IDs, and ends with OP_FIELD_END. */
extern const struct op_field op_run_fields[], op_event_fields[], op_image_fields[],
	op_marker_fields[];

static inline bool op_field_is_text(const struct op_field *field)
{
	return field->kind >= OP_FIELD_TEXT;
}

struct op_value op_field_get(const struct op_field *field, const void *row);
/* Returns what is wrong with @value, or NULL. @row keeps the pointer to a text. */
const char *op_field_set(const struct op_field *field, void *row, struct op_value value);
/* Adds the fields of @row in the form of the log. */
void op_fields_encode(const struct op_field *fields, const void *row, struct op_bytes *bytes);

#endif
