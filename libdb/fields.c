// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "libdb/fields.h"
#include "libdb/session.h"

#define RUN(kind, name)                                        \
	{                                                      \
		OP_FIELD_##kind, offsetof(struct op_run, name) \
	}
#define EVENT(kind, name)                                            \
	{                                                            \
		OP_FIELD_##kind, offsetof(struct op_event_row, name) \
	}
#define IMAGE(kind, name)                                            \
	{                                                            \
		OP_FIELD_##kind, offsetof(struct op_image_row, name) \
	}
#define MARKER(kind, name)                                            \
	{                                                             \
		OP_FIELD_##kind, offsetof(struct op_marker_row, name) \
	}

/* clang-format off */
const struct op_field op_run_fields[OP_MAX_FIELDS + 1] = {
	RUN(TEXT, command), RUN(TEXT, host), RUN(TEXT, kernel), RUN(TEXT, machine),
	RUN(TEXT, cpu_model), RUN(TEXT, sampler), RUN(TEXT, cpus), RUN(AMOUNT, cpu_khz),
	RUN(AMOUNT, started), RUN(AMOUNT, updated), RUN(AMOUNT, frequency), RUN(AMOUNT, depth),
	RUN(AMOUNT, separate), RUN(AMOUNT, only_pid), RUN(AMOUNT, duration_ns), RUN(AMOUNT, cpu_ns),
	RUN(COUNT, taken), RUN(COUNT, absorbed_nmis), RUN(AMOUNT, finished), RUN(TEXT, nmi_clock),
	RUN(TEXT, fallback_reason), RUN(COUNT, uneven_ticks), RUN(AMOUNT, busy_ns),
	RUN(NUMBER, log_key), RUN(AMOUNT, keep_ns), RUN(AMOUNT, origin_ns),
};

const struct op_field op_event_fields[] = {
	EVENT(TEXT, name), EVENT(AMOUNT, count), EVENT(AMOUNT, unit_mask), EVENT(AMOUNT, period),
	EVENT(COUNT, interrupts), EVENT(AMOUNT, throttled_ns), EVENT(AMOUNT, starved_ns),
	EVENT(COUNT, unsupported_cpus), EVENT(AMOUNT, is_hardware), EVENT(UNIT, unit),
	EVENT(BITS, sees), EVENT(BOOL, is_weighted), EVENT(TEXT, weight), {}
};

const struct op_field op_image_fields[] = {
	IMAGE(IMAGE_KIND, kind), IMAGE(TEXT, path), IMAGE(TEXT, identity), IMAGE(BUILD_ID, build_id),
	IMAGE(NUMBER, size), IMAGE(NUMBER, mtime_ns), IMAGE(NUMBER, log_key),
	IMAGE(TEXT, scheduler), {}
};

const struct op_field op_marker_fields[] = {
	MARKER(AMOUNT, time_ns), MARKER(TEXT, kind), MARKER(TEXT, rule), MARKER(AMOUNT, ns),
	MARKER(BOOL, is_unfinished), MARKER(NUMBER, cpu), MARKER(NUMBER, tid), MARKER(TEXT, text), {}
};
/* clang-format on */

struct op_value op_field_get(const struct op_field *field, const void *row)
{
	struct op_value value = { op_field_is_text(field) ? OP_VALUE_TEXT : OP_VALUE_NUMBER, 0,
				  "" };
	const void *at = (const char *)row + field->offset;

	switch (field->kind) {
	case OP_FIELD_BITS:
		value.number = *(const unsigned int *)at;
		break;
	case OP_FIELD_BOOL:
		value.number = *(const bool *)at;
		break;
	case OP_FIELD_TEXT:
	case OP_FIELD_BUILD_ID:
		value.text = *(const char *const *)at ?: "";
		break;
	case OP_FIELD_UNIT:
		value.text = op_unit_names[*(const enum op_unit *)at];
		break;
	case OP_FIELD_IMAGE_KIND:
		value.text = op_image_kind_names[*(const enum op_image_kind *)at];
		break;
	default:
		value.number = *(const s64 *)at;
	}
	return value;
}

const char *op_field_set(const struct op_field *field, void *row, struct op_value value)
{
	void *at = (char *)row + field->offset;
	int index;

	if (value.number < 0 && field->kind != OP_FIELD_NUMBER)
		return "a number is negative";
	switch (field->kind) {
	case OP_FIELD_BITS:
		*(unsigned int *)at = (unsigned int)value.number;
		return NULL;
	case OP_FIELD_BOOL:
		*(bool *)at = value.number;
		return NULL;
	case OP_FIELD_TEXT:
		*(const char **)at = value.text;
		return NULL;
	case OP_FIELD_BUILD_ID:
		*(const char **)at = value.text;
		return value.text[strspn(value.text, "0123456789abcdef")] ?
			"a build ID is not hexadecimal" :
			NULL;
	case OP_FIELD_UNIT:
		index = op_name_index(op_unit_names, OP_NR_UNITS, value.text);
		*(enum op_unit *)at = MAX(index, 0);
		return index < 0 ? "an event has no known unit" : NULL;
	case OP_FIELD_IMAGE_KIND:
		index = op_name_index(op_image_kind_names, OP_NR_IMAGE_KINDS, value.text);
		*(enum op_image_kind *)at = MAX(index, 0);
		return index < 0 ? "an image is of no known kind" : NULL;
	default:
		*(s64 *)at = value.number;
		return NULL;
	}
}

void op_fields_encode(const struct op_field *fields, const void *row, struct op_bytes *bytes)
{
	for (const struct op_field *field = fields; field->kind; field++) {
		struct op_value value = op_field_get(field, row);

		if (op_field_is_text(field))
			op_bytes_add_text(bytes, value.text);
		else
			op_bytes_add_number(bytes, value.number);
	}
}
