// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>

#include "lib/collect/definitions.h"
#include "libdb/fields.h"

static struct op_frame location_at(const struct op_collector *collector, u32 number)
{
	return ((const struct op_collected_location *)collector->locations.entries)[number].key;
}

static u32 number_of_image(struct op_collector *collector, struct op_image *image)
{
	if (!image->logged_as) {
		collector->records[OP_LOG_IMAGES].no_memory |=
			!op_array_push(&collector->logged_images, image);
		image->logged_as = (u32)collector->logged_images.count;
		image->is_in_session = image->is_due = true;
	}
	return image->logged_as - 1;
}

/* Returns OP_NONE if the location has no name. */
static u32 number_of_symbol(struct op_collector *collector, struct op_frame location)
{
	struct op_bytes *record = &collector->records[OP_LOG_SYMBOLS];
	u32 known = collector->symbols.count, number;
	struct op_collected_symbol wanted;
	char spare[OP_STAND_IN_SIZE];
	struct op_symbol_row row;

	if (collector->skips_names ||
	    !op_image_find_symbol(location.image, location.address, spare, &row))
		return OP_NONE;
	wanted = (struct op_collected_symbol){ { number_of_image(collector, location.image),
						 location.image->version, row.address } };
	number = op_table_intern(&collector->symbols, &wanted);
	record->no_memory |= number == OP_NONE;
	if (number == known) {
		op_bytes_add_number(record, wanted.key.image);
		op_bytes_add_number(record, row.address);
		op_bytes_add_number(record, row.size);
		op_bytes_add_text(record, row.name);
	}
	return number;
}

/* Returns whether any image of the segment has changed. Those are then due. */
static bool find_changes(struct op_collector *collector)
{
	bool any = false;

	op_array_for_each(at, &collector->images->all) {
		struct op_image *image = *at;

		/* This tells opannotate whether a source is newer than the build. */
		if (image->module_file && image->row.mtime_ns != image->module_file->mtime_ns) {
			image->row.mtime_ns = image->module_file->mtime_ns;
			image->changed = true;
		}
		if (image->changed && image->is_in_session) {
			number_of_image(collector, image);
			image->version++;
			image->is_due = any = true;
		}
		image->changed = false;
	}
	return any;
}

static void name_again(struct op_collector *collector)
{
	struct op_bytes *record = &collector->records[OP_LOG_NAMES];

	for (u32 i = 0; i < collector->logged_locations; i++) {
		struct op_frame location = location_at(collector, i);
		u32 symbol =
			location.image->is_due ? number_of_symbol(collector, location) : OP_NONE;

		if (symbol == OP_NONE)
			continue;
		op_bytes_add_number(record, i);
		op_bytes_add_number(record, symbol);
	}
}

static void define_stacks(struct op_collector *collector)
{
	struct op_bytes *record = &collector->records[OP_LOG_LOCATIONS];
	u32 new_pieces = collector->pieces.count - collector->logged_pieces;

	while (collector->logged_locations < collector->locations.count) {
		struct op_frame location = location_at(collector, collector->logged_locations++);

		op_bytes_add_number(record, number_of_image(collector, location.image));
		op_bytes_add_number(record, location.address);
		op_bytes_add_number(record, (u32)(number_of_symbol(collector, location) + 1));
	}
	if (new_pieces)
		op_bytes_add(&collector->records[OP_LOG_PIECES],
			     op_table_at(&collector->pieces, collector->logged_pieces),
			     new_pieces * sizeof(struct op_log_piece));
	collector->logged_pieces += new_pieces;
}

static void define_tasks(struct op_collector *collector)
{
	struct op_bytes *record = &collector->records[OP_LOG_TASKS];

	while (collector->logged_tasks < collector->tasks.count) {
		const struct op_collected_task *task =
			op_table_at(&collector->tasks, collector->logged_tasks++);
		char command[OP_COMM_SIZE] = {};
		u32 application = task->key.application;

		if (application != OP_NONE)
			application = number_of_image(collector,
						      collector->images->all.items[application]);
		op_bytes_add_text(record, memcpy(command, task->key.comm, OP_COMM_SIZE - 1));
		op_bytes_add_text(record, task->key.cgroup);
		op_bytes_add_number(record, (u32)(application + 1));
		op_bytes_add_number(record, task->key.tgid);
		op_bytes_add_number(record, task->key.tid);
		op_bytes_add_number(record, task->key.is_target);
	}
}

static void define_objects(struct op_collector *collector)
{
	struct op_bytes *record = &collector->records[OP_LOG_OBJECTS];

	for (u32 i = 0; i < collector->objects.count; i++) {
		struct op_collected_object *object = op_table_at(&collector->objects, i);

		if (object->is_logged)
			continue;
		object->is_logged = true;
		op_bytes_add_number(record, i);
		op_bytes_add_text(record, object->key.kind);
		op_bytes_add_text(record, object->key.name);
		op_bytes_add_number(record, object->instances);
	}
}

static void define_image(struct op_collector *collector, struct op_image *image)
{
	struct op_bytes *record = &collector->records[OP_LOG_IMAGES];
	u32 nr_segments = image->segments ? image->segments->count : 0;

	image->is_due = false;
	image->row.log_key = collector->first_image_key + image->number;
	op_bytes_add_number(record, image->logged_as - 1);
	op_fields_encode(op_image_fields, &image->row, record);
	op_bytes_add_text(record, collector->skips_names ? NULL : image->problem);
	op_bytes_add_number(record, nr_segments);
	for (u32 i = 0; i < nr_segments; i++) {
		op_bytes_add_number(record, image->segments->items[i].offset);
		op_bytes_add_number(record, image->segments->items[i].size);
		op_bytes_add_number(record, image->segments->items[i].address);
	}
}

/* Naming an image can tell more about it, so the images come last. */
void op_collector_define(struct op_collector *collector)
{
	if (find_changes(collector))
		name_again(collector);
	define_stacks(collector);
	define_tasks(collector);
	define_objects(collector);
	op_array_for_each(image, &collector->logged_images) {
		if ((*image)->is_due)
			define_image(collector, *image);
	}
	/* All the samples of a JIT that has ended have their names by now. */
	op_array_for_each(image, &collector->images->all) {
		if ((*image)->process_has_ended && !(*image)->process && !(*image)->changed)
			op_image_retire_symtab(*image);
	}
	op_array_for_each(file, &collector->images->module_files)
		op_module_file_log(*file, collector->records);
}

static bool may_get_names(const struct op_image *image)
{
	return image->changed || image->awaits_inspection || image->awaits_sandbox ||
		image->process || (!image->row.identity && !image->problem) ||
		(image->asked_process && kill(image->asked_process, 0) == 0);
}

/*
 * A location whose name may yet come, as a JIT's, is defined again in the next segment. These do
 * not count towards the size at which that segment ends.
 */
static bool is_carried_over(void *entry, void *context _unused_)
{
	return ((struct op_collected_location *)entry)->key.image->is_due;
}

static void forget_numbers(struct op_collector *collector)
{
	collector->segment++;
	op_memo_forget_all(collector->memo);
	op_table_clear(&collector->pieces);
	op_table_clear(&collector->tasks);
	op_table_clear(&collector->symbols);
	collector->logged_locations = collector->logged_pieces = collector->logged_tasks = 0;
	op_array_for_each(image, &collector->logged_images) {
		(*image)->logged_as = 0;
		(*image)->is_due = false;
	}
	collector->logged_images.count = 0;
	for (u32 i = 0; i < collector->objects.count; i++)
		((struct op_collected_object *)op_table_at(&collector->objects, i))->is_logged =
			false;
}

void op_collector_next_segment(struct op_collector *collector)
{
	op_array_for_each(image, &collector->logged_images)
		(*image)->is_due = may_get_names(*image);
	op_table_retain(&collector->locations, is_carried_over, NULL);
	forget_numbers(collector);
	/* A name counts as new only for a location that has been defined before. */
	define_stacks(collector);
}

void op_collector_forget_session(struct op_collector *collector)
{
	op_table_clear(&collector->locations);
	op_table_clear(&collector->objects);
	op_table_clear(&collector->instances);
	forget_numbers(collector);
	for (int type = 0; type < OP_NR_LOG_TYPES; type++)
		collector->records[type].count = 0;
	op_array_for_each(image, &collector->images->all)
		(*image)->is_in_session = false;
	op_array_for_each(file, &collector->images->module_files)
		op_module_file_forget_session(*file);
}
