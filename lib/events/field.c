// SPDX-License-Identifier: GPL-2.0-or-later
#include <traceevent/event-parse.h>

#include "lib/base/text.h"
#include "lib/events/field.h"

#define END_OF_FIELDS "\nprint fmt:"

struct parsed_format {
	struct tep_handle *parser;
	struct tep_event *event; /* or NULL */
};

static void end_parsing(struct parsed_format *parsed)
{
	tep_free(parsed->parser);
}

/* The rest of a format is a C expression, which we have no use for, and which is slow to parse. */
static struct parsed_format parse(const char *format)
{
	const char *end = format ? strstr(format, END_OF_FIELDS) : NULL;
	_cleanup_free_ char *fields =
		end ? op_format("%.*s" END_OF_FIELDS " \"\"\n", (int)(end - format), format) : NULL;
	struct parsed_format parsed = { .parser = fields ? tep_alloc() : NULL };

	tep_set_loglevel(TEP_LOG_NONE);
	if (parsed.parser &&
	    tep_parse_format(parsed.parser, &parsed.event, fields, strlen(fields), ""))
		parsed.event = NULL;
	return parsed;
}

static enum op_field_form form_of(const struct tep_format_field *field)
{
	if ((field->flags & TEP_FIELD_IS_STRING) && (field->flags & TEP_FIELD_IS_DYNAMIC))
		return field->flags & TEP_FIELD_IS_RELATIVE ? OP_FORM_RELATIVE_TEXT :
							      OP_FORM_DISTANT_TEXT;
	if (field->flags & TEP_FIELD_IS_ARRAY)
		return (field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
				!strstr(field->type, "unsigned") ?
			OP_FORM_TEXT :
			OP_FORM_NONE;
	if (field->size > (int)sizeof(u64))
		return OP_FORM_NONE;
	if (field->flags & TEP_FIELD_IS_POINTER)
		return OP_FORM_POINTER;
	if (op_ends_with(field->name, "flags"))
		return OP_FORM_FLAGS;
	return field->flags & TEP_FIELD_IS_SIGNED ? OP_FORM_SIGNED : OP_FORM_UNSIGNED;
}

static u64 place_of(const struct tep_format_field *field)
{
	if (!field || !form_of(field) || field->size != (u16)field->size ||
	    field->offset != (u16)field->offset)
		return 0;
	return OP_FIELD_PLACE(form_of(field), field->size, field->offset);
}

static u64 find(const struct parsed_format *parsed, const char *name)
{
	return parsed->event && name ? place_of(tep_find_any_field(parsed->event, name)) : 0;
}

u64 op_format_place(const char *format, const char *field)
{
	_cleanup_(end_parsing) struct parsed_format parsed = parse(format);

	return find(&parsed, field);
}

static void offer(struct op_field_search *search, const char *name)
{
	size_t length = strlen(search->offered);

	if (!op_list_fits(search->offered, name) &&
	    length + strlen(", ") + strlen(name) < sizeof(search->offered))
		sprintf(search->offered + length, "%s%s", length ? ", " : "", name);
}

struct op_field_places op_field_search_in(struct op_field_search *search, const char *format)
{
	_cleanup_(end_parsing) struct parsed_format parsed =
		parse(search->field || search->weight ? format : NULL);
	struct op_field_places places = { find(&parsed, search->field),
					  find(&parsed, search->weight) };

	if (OP_PLACE_FORM(places.weight) > OP_FORM_SIGNED)
		places.weight = 0;
	search->has_field |= places.field != 0;
	search->has_weight |= places.weight != 0;
	for (const struct tep_format_field *field = parsed.event ? parsed.event->format.fields :
								   NULL;
	     field; field = field->next) {
		if (place_of(field))
			offer(search, field->name);
	}
	return places;
}

struct op_error *op_field_search_end(const struct op_field_search *search)
{
	struct op_error *err = NULL;

	if (search->field && !search->has_field)
		err = op_error_new("no event has a field '%s' that is a number or a text",
				   search->field);
	else if (search->weight && !search->has_weight)
		err = op_error_new("no event has a field '%s' that is an amount", search->weight);
	if (!err)
		return NULL;
	return search->offered[0] ?
		op_error_hint(err, "there are %s", search->offered) :
		op_error_hint(err,
			      "only tracepoints have fields; record one, as in -e kmem:kmalloc");
}
