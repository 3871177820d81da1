/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns what a sample has of a tracepoint's fields into its object and its weight. */
#ifndef OP_COLLECT_FIELD_VALUES_H
#define OP_COLLECT_FIELD_VALUES_H

#include "lib/collect/recording.h"
#include "lib/events/field.h"

/* A zeroed one keeps nothing. */
struct op_field_values {
	const char *kind; /* of the objects */
	const char *weight;
	struct op_table names;
	u64 total_weight;
	bool has_dropped_weight;
};

/* Returns false without memory. */
bool op_field_values_init(struct op_field_values *values, struct op_recording *recording,
			  const struct op_field_search *search);
void op_field_values_deinit(struct op_field_values *values);
/* Makes @event one that is weighted by the field, if it has that. */
void op_field_values_describe(const struct op_field_values *values, struct op_field_places places,
			      struct op_event_row *event);
/* Returns the detail of a sample that stands for @hits of the tracepoint. */
struct op_sample_detail op_field_values_detail(struct op_field_values *values,
					       struct op_recording *recording,
					       struct op_field_places places,
					       const struct op_sample_fields *fields, u64 hits);

#endif
