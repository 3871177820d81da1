/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields of a tracepoint that its samples keep. The module and operf share this code. */
#ifndef OPROFILE_FIELDS_H
#define OPROFILE_FIELDS_H

#include <linux/types.h>

enum op_field_form {
	OP_FORM_NONE,
	OP_FORM_UNSIGNED,
	OP_FORM_SIGNED,
	OP_FORM_FLAGS,
	OP_FORM_POINTER,
	OP_FORM_TEXT,
	/* The field has a text's length, and its offset from the data's start or from here. */
	OP_FORM_DISTANT_TEXT,
	OP_FORM_RELATIVE_TEXT,
};

/* Where a tracepoint's raw data has a field. The files events/N/field and weight take this. */
#define OP_FIELD_PLACE(form, size, offset) ((__u64)(form) << 32 | (__u64)(size) << 16 | (offset))
#define OP_PLACE_FORM(place) ((__u32)((place) >> 32))
#define OP_PLACE_SIZE(place) ((__u32)(place) >> 16)
#define OP_PLACE_OFFSET(place) ((__u16)(place))

/* If an event has either of those, this follows the frames of its samples. */
struct op_sample_fields {
	__u64 weight;
	union {
		__u64 number;
		char text[64]; /* padded with zeros; a longer one is cut */
	};
};

/* Returns 0 for a field that is no number, or is not within the @size bytes of @raw. */
static inline __u64 op_field_number(const __u8 *raw, __u32 size, __u64 place)
{
	__u32 length = OP_PLACE_SIZE(place), offset = OP_PLACE_OFFSET(place), i;
	__u64 number = 0;

	if (!length || length > sizeof(number) || offset + length > size)
		return 0;
	if (OP_PLACE_FORM(place) == OP_FORM_SIGNED && raw[offset + length - 1] >= 0x80)
		number = ~0ULL;
	for (i = length; i--;)
		number = number << 8 | raw[offset + i];
	return number;
}

static inline struct op_sample_fields op_fields_read(const __u8 *raw, __u32 size, __u64 field,
						     __u64 weight)
{
	struct op_sample_fields fields = { .weight = op_field_number(raw, size, weight),
					   .text = "" };
	__u32 form = OP_PLACE_FORM(field), length = OP_PLACE_SIZE(field);
	__u32 offset = OP_PLACE_OFFSET(field), i;
	__u64 number = op_field_number(raw, size, field);

	if (form < OP_FORM_TEXT) {
		fields.number = number;
		return fields;
	}
	if (form != OP_FORM_TEXT) {
		offset = (__u16)number + (form == OP_FORM_RELATIVE_TEXT ? offset + length : 0);
		length = (__u32)number >> 16;
	}
	for (i = 0; i < length && i < sizeof(fields.text) && offset + i < size && raw[offset + i];
	     i++)
		fields.text[i] = (char)raw[offset + i];
	return fields;
}

#endif
