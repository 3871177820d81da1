// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes in what a segment defines. A definition becomes a row of the session only when a sample
 * needs it, and only if no equal row is there.
 */
#include "lib/base/text.h"
#include "libdb/builder_state.h"

/* In each of these, @row is an index plus one. */
struct known_image {
	struct {
		const char *identity; /* an image has one entry with this, and one with its key */
		s64 log_key;
	} key;
	u32 row;
};

struct known_symbol {
	struct op_symbol_row key;
	u32 row;
};

struct known_location {
	struct op_location_row key;
	u32 row;
};

struct known_task {
	struct {
		const char *command, *cgroup;
		u32 application, tgid, tid, is_target;
	} key;
	u32 row;
};

struct known_object {
	struct {
		const char *kind, *name;
	} key;
	u32 row;
};

struct new_name {
	struct {
		u64 image, address;
	} key;
	u32 symbol; /* its number in the segment */
};

/* Gives the ->row of the entry with the key of @wanted. Without memory it gives a spare one. */
#define row_of(builder, table, wanted)                                       \
	({                                                                   \
		typeof(wanted) *_entry = op_table_get(table, &(wanted).key); \
		(builder)->no_memory |= !_entry;                             \
		_entry ? &_entry->row : &(wanted).row;                       \
	})

/* Gives the index in *@place. If that has none, it first adds @value to @array. */
#define find_or_add(builder, place, array, value)                        \
	({                                                               \
		u32 *_place = (place);                                   \
		if (!*_place && !op_builder_push(builder, array, value)) \
			*_place = (u32)(array)->count;                   \
		op_builder_is_sound(builder) ? *_place - 1 : OP_NONE;    \
	})

static struct known_task key_of_task(const struct op_task_row *task)
{
	return (struct known_task){ .key = { task->command, task->cgroup, task->application,
					     task->tgid, task->tid, task->is_target } };
}

static void index_image(struct op_builder *builder, u32 index)
{
	const struct op_image_row *image = &builder->session->images.items[index];
	struct known_image by_key = { .key.log_key = image->log_key };
	struct known_image by_identity = { .key.identity = image->identity };
	u32 *row;

	if (image->log_key)
		*row_of(builder, &builder->images, by_key) = index + 1;
	if (!image->identity[0])
		return;
	row = row_of(builder, &builder->images, by_identity);
	*row = *row ?: index + 1;
}

static void index_location(struct op_builder *builder, u32 index)
{
	struct known_location wanted = { .key = builder->session->locations.items[index] };

	*row_of(builder, &builder->locations, wanted) = index + 1;
}

void op_builder_index_rows(struct op_builder *builder)
{
	const struct op_session *session = builder->session;

	builder->images = OP_TABLE(struct known_image);
	builder->symbols = OP_TABLE(struct known_symbol);
	builder->locations = OP_TABLE(struct known_location);
	builder->tasks = OP_TABLE(struct known_task);
	builder->objects = OP_TABLE(struct known_object);
	for (u32 i = builder->first.image; i < session->images.count; i++)
		index_image(builder, i);
	for (u32 i = builder->first.symbol; i < session->symbols.count; i++) {
		struct known_symbol wanted = { .key = session->symbols.items[i] };

		*row_of(builder, &builder->symbols, wanted) = i + 1;
	}
	for (u32 i = builder->first.location; i < session->locations.count; i++)
		index_location(builder, i);
	for (u32 i = builder->first.task; i < session->tasks.count; i++) {
		struct known_task wanted = key_of_task(&session->tasks.items[i]);

		*row_of(builder, &builder->tasks, wanted) = i + 1;
	}
	for (u32 i = builder->first.object; i < session->objects.count; i++) {
		const struct op_object_row *object = &session->objects.items[i];
		struct known_object wanted = { .key = { object->kind, object->name } };

		*row_of(builder, &builder->objects, wanted) = i + 1;
	}
}

void op_builder_forget_segment(struct op_builder *builder)
{
	op_array_clear(&builder->logged_images);
	op_array_clear(&builder->logged_symbols);
	op_array_clear(&builder->logged_locations);
	op_array_clear(&builder->location_indexes);
	op_array_clear(&builder->pieces);
	op_array_clear(&builder->logged_tasks);
	op_array_clear(&builder->logged_objects);
	op_table_clear(&builder->steps);
}

/* Takes a number that must be below @limit. */
static u32 take_below(struct op_builder *builder, struct op_cursor *record, size_t limit)
{
	u64 number = op_cursor_unsigned(record);

	if (number < limit)
		return (u32)number;
	op_builder_refuse(builder);
	return 0;
}

/* An image or an object may be defined again. Gives the item for the record's number, or NULL. */
#define take_item(builder, record, array)                                       \
	({                                                                      \
		u32 _number = take_below(builder, record, (array)->count + 1);  \
		if (_number == (array)->count)                                  \
			(builder)->no_memory |= !op_array_add(array);           \
		op_builder_is_sound(builder) ? &(array)->items[_number] : NULL; \
	})

static void define_image(struct op_builder *builder, struct op_cursor *record)
{
	struct op_logged_image *image = take_item(builder, record, &builder->logged_images);
	u64 numbers;

	if (!image)
		return;
	image->index = OP_NONE;
	op_builder_take_fields(builder, record, op_image_fields, &image->row);
	image->problem = op_cursor_text(record);
	numbers = 3ULL * take_below(builder, record, op_cursor_left(record));
	image->segments = *record;
	while (numbers--)
		op_cursor_unsigned(record);
	image->segments.end = record->at;
}

static void define_symbol(struct op_builder *builder, struct op_cursor *record)
{
	struct op_logged_symbol symbol = { .index = OP_NONE };

	symbol.row.image = take_below(builder, record, builder->logged_images.count);
	symbol.row.address = op_cursor_unsigned(record);
	symbol.row.size = (u32)op_cursor_unsigned(record);
	symbol.row.name = op_cursor_text(record);
	op_builder_push(builder, &builder->logged_symbols, symbol);
}

static void check_name(struct op_builder *builder, const struct op_location_row *location)
{
	if (op_builder_is_sound(builder) && location->symbol != OP_NONE &&
	    builder->logged_symbols.items[location->symbol].row.image != location->image)
		builder->damage = "an address has the name of another image";
}

static void define_location(struct op_builder *builder, struct op_cursor *record)
{
	struct op_logged_location location = {};

	location.row.image = take_below(builder, record, builder->logged_images.count);
	location.row.address = op_cursor_unsigned(record);
	location.row.symbol = take_below(builder, record, builder->logged_symbols.count + 1) - 1;
	check_name(builder, &location.row);
	op_builder_push(builder, &builder->logged_locations, location);
	op_builder_push(builder, &builder->location_indexes, OP_NONE);
}

static void define_name(struct op_builder *builder, struct op_cursor *record)
{
	u32 number = take_below(builder, record, builder->logged_locations.count);
	u32 symbol = take_below(builder, record, builder->logged_symbols.count);
	struct op_logged_location *location;

	if (!op_builder_is_sound(builder))
		return;
	location = &builder->logged_locations.items[number];
	location->row.symbol = symbol;
	location->has_new_name = true;
	check_name(builder, &location->row);
}

static void define_piece(struct op_builder *builder, struct op_cursor *record)
{
	const struct op_log_piece *piece = (const void *)op_cursor_take(record, sizeof(*piece)).at;

	if (!record->has_overrun)
		op_builder_push(builder, &builder->pieces, *piece);
}

static void define_task(struct op_builder *builder, struct op_cursor *record)
{
	struct op_logged_task task = { .index = OP_NONE };

	task.row.command = op_cursor_text(record);
	task.row.cgroup = op_cursor_text(record);
	task.row.application = take_below(builder, record, builder->logged_images.count + 1) - 1;
	task.row.tgid = (u32)op_cursor_unsigned(record);
	task.row.tid = (u32)op_cursor_unsigned(record);
	task.row.is_target = op_cursor_unsigned(record);
	op_builder_push(builder, &builder->logged_tasks, task);
}

static void define_object(struct op_builder *builder, struct op_cursor *record)
{
	struct op_logged_object *object = take_item(builder, record, &builder->logged_objects);

	if (!object)
		return;
	object->index = OP_NONE;
	object->row.kind = op_builder_keep(builder, op_cursor_text(record));
	object->row.name = op_builder_keep(builder, op_cursor_text(record));
	object->row.instances = take_below(builder, record, UINT32_MAX);
}

void op_builder_define(struct op_builder *builder, const struct op_log_write *write)
{
	static void (*const definers[])(struct op_builder *, struct op_cursor *) = {
		[OP_LOG_IMAGES] = define_image,	      [OP_LOG_SYMBOLS] = define_symbol,
		[OP_LOG_LOCATIONS] = define_location, [OP_LOG_NAMES] = define_name,
		[OP_LOG_PIECES] = define_piece,	      [OP_LOG_TASKS] = define_task,
		[OP_LOG_OBJECTS] = define_object,
	};

	for (size_t type = 0; type < ARRAY_SIZE(definers); type++) {
		struct op_cursor record = write->records[type];

		while (op_builder_has_item(builder, &record))
			definers[type](builder, &record);
	}
}

void op_builder_add_note(struct op_builder *builder, const char *text)
{
	struct op_session *session = builder->session;

	text = op_builder_keep(builder, text);
	for (size_t i = builder->first.note; i < session->notes.count; i++) {
		if (session->notes.items[i] == text)
			return;
	}
	op_builder_push(builder, &session->notes, text);
}

/* Only an image with sampled code gets this note, as nobody misses the names of another. */
static void note_problem(struct op_builder *builder, struct op_logged_image *image)
{
	_cleanup_free_ char *note = NULL;

	if (!image->problem[0])
		return;
	note = op_format("%s has no function names: %s", image->row.path, image->problem);
	builder->no_memory |= !note;
	if (note)
		op_builder_add_note(builder, note);
	image->problem = "";
}

static void add_segments(struct op_builder *builder, const struct op_logged_image *image)
{
	struct op_cursor numbers = image->segments;

	while (op_builder_has_item(builder, &numbers)) {
		struct op_segment_row row = { .image = image->index };

		row.segment.offset = op_cursor_unsigned(&numbers);
		row.segment.size = op_cursor_unsigned(&numbers);
		row.segment.address = op_cursor_unsigned(&numbers);
		op_builder_push(builder, &builder->session->segments, row);
	}
}

static u32 find_image(const struct op_builder *builder, const char *identity, s64 log_key)
{
	struct known_image wanted = { .key = { identity, log_key } };
	const struct known_image *known = op_table_find(&builder->images, &wanted.key);

	return known ? known->row - 1 : OP_NONE;
}

static u32 index_of_image(struct op_builder *builder, u32 number)
{
	struct op_logged_image *image = &builder->logged_images.items[number];
	struct op_session *session = builder->session;

	if (image->index == OP_NONE)
		image->index = find_image(builder, image->row.identity, 0);
	if (image->index != OP_NONE || op_builder_push(builder, &session->images, image->row))
		return image->index;
	image->index = (u32)session->images.count - 1;
	index_image(builder, image->index);
	add_segments(builder, image);
	return image->index;
}

static u32 index_of_symbol(struct op_builder *builder, u32 number)
{
	struct op_logged_symbol *symbol = &builder->logged_symbols.items[number];
	struct known_symbol wanted = { .key = symbol->row };

	if (symbol->index != OP_NONE)
		return symbol->index;
	wanted.key.image = index_of_image(builder, symbol->row.image);
	wanted.key.name = op_builder_keep(builder, symbol->row.name);
	symbol->index = find_or_add(builder, row_of(builder, &builder->symbols, wanted),
				    &builder->session->symbols, wanted.key);
	return symbol->index;
}

u32 op_builder_new_location(struct op_builder *builder, u32 number)
{
	struct op_logged_location *location;
	struct known_location wanted = {};
	u32 *row;

	if (number >= builder->logged_locations.count)
		return op_builder_refuse(builder);
	location = &builder->logged_locations.items[number];
	wanted.key = location->row;
	wanted.key.image = index_of_image(builder, location->row.image);
	note_problem(builder, &builder->logged_images.items[location->row.image]);
	if (location->row.symbol != OP_NONE)
		wanted.key.symbol = index_of_symbol(builder, location->row.symbol);
	row = row_of(builder, &builder->locations, wanted);
	/* The row may have got another name since. */
	if (*row && builder->session->locations.items[*row - 1].symbol != wanted.key.symbol)
		*row = 0;
	builder->location_indexes.items[number] =
		find_or_add(builder, row, &builder->session->locations, wanted.key);
	return builder->location_indexes.items[number];
}

u32 op_builder_task(struct op_builder *builder, u32 number)
{
	struct op_logged_task *task;
	struct known_task wanted;
	struct op_task_row row = {};

	if (number >= builder->logged_tasks.count)
		return op_builder_refuse(builder);
	task = &builder->logged_tasks.items[number];
	if (task->index != OP_NONE)
		return task->index;
	row = task->row;
	row.command = op_builder_keep(builder, row.command);
	row.cgroup = op_builder_keep(builder, row.cgroup);
	if (row.application != OP_NONE)
		row.application = index_of_image(builder, row.application);
	wanted = key_of_task(&row);
	task->index = find_or_add(builder, row_of(builder, &builder->tasks, wanted),
				  &builder->session->tasks, row);
	return task->index;
}

u32 op_builder_object(struct op_builder *builder, u32 number)
{
	struct op_logged_object *object;
	struct known_object wanted = {};

	if (number >= builder->logged_objects.count)
		return op_builder_refuse(builder);
	object = &builder->logged_objects.items[number];
	if (object->index != OP_NONE)
		return object->index;
	wanted.key = (typeof(wanted.key)){ object->row.kind, object->row.name };
	object->index = find_or_add(builder, row_of(builder, &builder->objects, wanted),
				    &builder->session->objects, object->row);
	if (object->index != OP_NONE)
		builder->session->objects.items[object->index].instances =
			MAX(builder->session->objects.items[object->index].instances,
			    object->row.instances);
	return object->index;
}

/* An image may have got its row before its file was read. Its key then leads back to that row. */
static void update_image(struct op_builder *builder, struct op_logged_image *image)
{
	struct op_image_row *row;
	bool is_identified;

	image->index = image->row.log_key ? find_image(builder, NULL, image->row.log_key) : OP_NONE;
	if (image->index == OP_NONE)
		return;
	row = &builder->session->images.items[image->index];
	is_identified = row->identity != image->row.identity;
	*row = image->row;
	index_image(builder, image->index);
	if (is_identified)
		add_segments(builder, image);
	note_problem(builder, image);
}

/* Lists the names that came late, for the images that have rows already. */
static void list_new_names(struct op_builder *builder, struct op_table *names)
{
	op_array_for_each(location, &builder->logged_locations) {
		struct op_logged_image *image = &builder->logged_images.items[location->row.image];
		struct new_name *name;

		if (!location->has_new_name)
			continue;
		if (image->index == OP_NONE)
			image->index = find_image(builder, image->row.identity, 0);
		if (image->index == OP_NONE)
			continue;
		name = op_table_get(names, (u64[]){ image->index, location->row.address });
		builder->no_memory |= !name;
		if (name)
			name->symbol = location->row.symbol;
	}
}

void op_builder_apply_news(struct op_builder *builder)
{
	_cleanup_table_ struct op_table names = OP_TABLE(struct new_name);
	struct op_session *session = builder->session;

	if (!op_builder_is_sound(builder))
		return;
	op_array_for_each(image, &builder->logged_images)
		update_image(builder, image);
	list_new_names(builder, &names);
	for (u32 i = builder->first.location; names.count && i < session->locations.count; i++) {
		struct op_location_row *row = &session->locations.items[i];
		const struct new_name *name =
			op_table_find(&names, (u64[]){ row->image, row->address });

		if (!name)
			continue;
		row->symbol = index_of_symbol(builder, name->symbol);
		index_location(builder, i);
	}
}
