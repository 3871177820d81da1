/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds fields in the formats of tracepoints. A place is as in <oprofile/fields.h>, or 0. */
#ifndef OP_EVENTS_FIELD_H
#define OP_EVENTS_FIELD_H

#include <oprofile/fields.h>

#include "lib/base/error.h"

/* What --field and --weight ask for. Set the names, either of which may be NULL; zero the rest. */
struct op_field_search {
	const char *field;
	const char *weight;

	bool has_field;
	bool has_weight;
	char offered[512]; /* the fields that there are, for a message */
};

struct op_field_places {
	u64 field;
	u64 weight;
};

/* @format is the text of a tracepoint's file "format", or NULL. */
u64 op_format_place(const char *format, const char *field);
/* Looks at one event. Only a number can be a weight. */
struct op_field_places op_field_search_in(struct op_field_search *search, const char *format);
/* Fails if no event has had a field that was asked for. */
struct op_error *op_field_search_end(const struct op_field_search *search);

#endif
