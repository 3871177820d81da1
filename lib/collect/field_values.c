// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/field_values.h"

#define MAX_VALUES 65536
/* A larger weight is an address or a negative number. The total must fit into the session. */
#define MAX_WEIGHT (1ULL << 48)
#define MAX_TOTAL_WEIGHT (1ULL << 60)
#define LOWEST_KERNEL_ADDRESS 0xfe00000000000000ULL
#define LOWEST_ERROR_CODE (-4096ULL)

struct known_value {
	struct {
		u64 form;
		char bytes[sizeof(((struct op_sample_fields *)0)->text)];
	} key;
	const char *name;
};

bool op_field_values_init(struct op_field_values *values, struct op_recording *recording,
			  const struct op_field_search *search)
{
	struct op_strings *strings = &recording->images.strings;

	*values = (struct op_field_values){
		.kind = op_strings_format(strings, OP_FIELD_KIND "%s", search->field ?: ""),
		.weight = op_strings_add(strings, search->weight ?: ""),
		.names = OP_TABLE(struct known_value),
	};
	return values->kind && values->weight;
}

void op_field_values_deinit(struct op_field_values *values)
{
	op_table_clear(&values->names);
}

void op_field_values_describe(const struct op_field_values *values, struct op_field_places places,
			      struct op_event_row *event)
{
	if (!places.weight)
		return;
	event->weight = values->weight;
	event->is_weighted = true;
	event->unit = OP_UNIT_EVENTS;
}

/* Per-CPU pointers and tagged ones can have any value. Addresses also come in plain numbers. */
static bool may_be_address(u64 place, u64 number)
{
	s64 below_zero = (s64)-number;

	if (!number || number >= LOWEST_ERROR_CODE || OP_PLACE_SIZE(place) < sizeof(number))
		return false;
	if (OP_PLACE_FORM(place) != OP_FORM_SIGNED)
		return OP_PLACE_FORM(place) == OP_FORM_POINTER || number >= LOWEST_KERNEL_ADDRESS;
	/* Those of data are far below zero, and x86 has its code in the last 2 GiB. */
	return number >= LOWEST_KERNEL_ADDRESS &&
		(below_zero > 1LL << 40 || (below_zero > 1LL << 24 && below_zero <= 1LL << 31));
}

/* A session holds no address of its kernel. So each gets a number of its own. */
static const char *make_name(const struct op_field_values *values, struct op_strings *strings,
			     u64 place, const struct op_sample_fields *fields)
{
	enum op_field_form form = OP_PLACE_FORM(place);
	u64 number = fields->number;

	if (form >= OP_FORM_TEXT)
		return op_strings_format(strings, "%.*s", (int)sizeof(fields->text), fields->text);
	if (may_be_address(place, number))
		return op_strings_format(strings, "[address %u]", values->names.count);
	if (form == OP_FORM_SIGNED)
		return op_strings_format(strings, "%" PRId64, (s64)number);
	return op_strings_format(strings, form == OP_FORM_UNSIGNED ? "%" PRIu64 : "%#" PRIx64,
				 number);
}

/* Returns NULL without memory. */
static const char *name_of(struct op_field_values *values, struct op_recording *recording,
			   u64 place, const struct op_sample_fields *fields)
{
	struct known_value *known, wanted = { .key.form = OP_PLACE_FORM(place) };

	memcpy(wanted.key.bytes, fields->text, sizeof(wanted.key.bytes));
	known = op_table_look_up(&values->names, &wanted);
	if (!known && values->names.count == MAX_VALUES)
		return op_strings_add(&recording->images.strings, "[other]");
	known = known ?: op_table_get(&values->names, &wanted.key);
	if (known && !known->name)
		known->name = make_name(values, &recording->images.strings, place, fields);
	return known ? known->name : NULL;
}

static u64 weight_of(struct op_field_values *values, struct op_recording *recording, u64 value,
		     u64 hits)
{
	_cleanup_free_ char *note = NULL;

	if (value < MAX_WEIGHT / hits && values->total_weight < MAX_TOTAL_WEIGHT) {
		values->total_weight += value * hits;
		return value * hits;
	}
	if (!values->has_dropped_weight)
		note = op_format(
			"some values of %s are negative or too large to add up, and count as 0",
			values->weight);
	if (note)
		op_recording_note(recording, note);
	values->has_dropped_weight = true;
	return 0;
}

struct op_sample_detail op_field_values_detail(struct op_field_values *values,
					       struct op_recording *recording,
					       struct op_field_places places,
					       const struct op_sample_fields *fields, u64 hits)
{
	struct op_sample_detail detail = { .weight = 1 };

	if (places.weight)
		detail.weight = weight_of(values, recording, fields->weight, MAX(hits, 1));
	if (places.field) {
		detail.object_name = name_of(values, recording, places.field, fields);
		detail.object_kind = detail.object_name ? values->kind : NULL;
		recording->collector.records[OP_LOG_SAMPLES].no_memory |= !detail.object_name;
	}
	return detail;
}
