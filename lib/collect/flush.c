// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes what a collector holds. Its tables remember each row's ID in the session, which spares
 * most look-ups there.
 *
 * A row for each count would cost a flush thousands of instructions for each stack. So a group's
 * counts go into one row, which the next flush replaces, until the collector has to forget them.
 */
#include "lib/base/text.h"
#include "lib/collect/collector_tables.h"

struct flush {
	struct op_collector *collector;
	struct op_db_writer *writer;
	struct op_image *image; /* being named */
	s64 filtered;
	bool no_memory;
};

static void remember_symbol(struct op_image *image, struct op_stored_symbol symbol)
{
	size_t rank = op_array_rank(&image->stored_symbols, address, symbol.address);
	size_t after = image->stored_symbols.count - rank;
	struct op_stored_symbol *place;

	if (!op_array_add(&image->stored_symbols))
		return;
	place = &image->stored_symbols.items[rank];
	memmove(place + 1, place, after * sizeof(*place));
	*place = symbol;
}

static u32 store_symbol(void *context, u64 address)
{
	struct flush *flush = context;
	struct op_image *image = flush->image;
	const struct op_stored_symbol *known = image->stored_symbols.items;
	size_t rank = op_array_rank(&image->stored_symbols, address, address);
	struct op_symbol_row row = { .image = image->stored_as };
	u32 id;

	if (rank && address - known[rank - 1].address < known[rank - 1].size)
		return known[rank - 1].id;
	if (!op_image_find_symbol(image, address, &row))
		return 0;
	id = op_db_symbol(flush->writer, &row);
	remember_symbol(image, (struct op_stored_symbol){ row.address, row.size, id });
	return id;
}

static void note_problem(struct flush *flush, const struct op_image *image)
{
	_cleanup_free_ char *note =
		op_format("%s has no function names: %s", image->row.path, image->problem);

	if (note)
		op_db_add_note(flush->writer, note);
}

/* An image that was stored before it was known gets its identity and names afterwards. */
static void write_image(struct flush *flush, struct op_image *image)
{
	u32 known = 0;

	if (!image->stored_as && image->row.identity)
		known = op_db_find_image(flush->writer, image->row.identity);
	image->stored_as = known ?: op_db_put_image(flush->writer, image->stored_as, &image->row);
	image->changed = false;
	image->stored_symbols.count = 0;
	for (u32 i = 0; !known && image->segments && i < image->segments->count; i++)
		op_db_add_segment(flush->writer, image->stored_as, &image->segments->items[i]);
	if (image->problem)
		note_problem(flush, image);
}

static u32 store_image(struct flush *flush, u32 number)
{
	struct op_image *image = flush->collector->images->all.items[number];

	if (!image->stored_as)
		write_image(flush, image);
	return image->stored_as;
}

static void update_images(struct flush *flush)
{
	/* Not op_array_for_each(): a namer may add images. */
	for (size_t i = 0; i < flush->collector->images->all.count; i++) {
		struct op_image *image = flush->collector->images->all.items[i];

		if (!image->stored_as || !image->changed)
			continue;
		write_image(flush, image);
		flush->image = image;
		op_db_name_locations(flush->writer, image->stored_as, store_symbol, flush);
	}
}

/* Any load of a module may have found the file, and any other may have the samples. */
static void store_copies(struct flush *flush)
{
	op_array_for_each(at, &flush->collector->images->all) {
		struct op_image *image = *at;

		if (!image->copy || image->copy_stored ||
		    !op_db_find_image(flush->writer, image->row.identity))
			continue;
		op_db_add_file(flush->writer, image->row.build_id, image->copy, image->copy_size);
		image->copy_stored = true;
	}
}

static u32 store_location(struct flush *flush, u32 image, u64 address)
{
	struct op_stored_location wanted = { .key = { image, address } };
	struct op_stored_location *location =
		op_table_get(&flush->collector->locations, &wanted.key);
	struct op_location_row row = { .address = address };

	flush->no_memory |= !location;
	if (!location || location->id)
		return location ? location->id : 0;
	row.image = store_image(flush, image);
	flush->image = flush->collector->images->all.items[image];
	row.symbol = store_symbol(flush, address);
	location->id = op_db_location(flush->writer, &row, flush->collector->knows_all);
	return location->id;
}

static u32 store_stack(struct flush *flush, u32 number)
{
	struct op_stack_node *node = op_table_at(&flush->collector->nodes, number);
	struct op_frame_row row = {};

	if (node->id)
		return node->id;
	if (node->key.caller != OP_NONE) {
		row.caller = store_stack(flush, node->key.caller);
		node->is_new = ((struct op_stack_node *)op_table_at(&flush->collector->nodes,
								    node->key.caller))
				       ->is_new;
	}
	row.location = store_location(flush, node->key.image, node->key.address);
	node->is_new |= flush->collector->knows_all;
	node->id = op_db_frame(flush->writer, &row, &node->is_new);
	return node->id;
}

static u32 store_task(struct flush *flush, struct op_sampled_task *task)
{
	struct op_task_row row = {
		.command = task->key.comm,
		.tgid = task->key.tgid,
		.tid = task->key.tid,
		.is_target = task->key.is_target,
	};

	if (task->id)
		return task->id;
	if (task->key.application != OP_NONE)
		row.application = store_image(flush, task->key.application);
	task->id = op_db_task(flush->writer, &row);
	return task->id;
}

static bool is_listed(const struct op_collector *collector, u32 image)
{
	return image != OP_NONE &&
		op_list_has(collector->image_filter, collector->images->all.items[image]->row.path);
}

static bool passes_filter(const struct op_collector *collector, u32 node,
			  const struct op_sampled_task *task)
{
	const struct op_stack_node *leaf = op_table_at(&collector->nodes, node);

	return !collector->image_filter || is_listed(collector, leaf->key.image) ||
		(collector->filter_by_application && is_listed(collector, task->key.application));
}

static void store_group(struct flush *flush, struct op_count_group *group, const u32 *events)
{
	struct op_sampled_task *task = op_table_at(&flush->collector->tasks, group->key.task);
	_cleanup_free_ struct op_frame_count *counts =
		reallocarray(NULL, group->size, sizeof(*counts));
	struct op_recent_row row = { .event = events[group->key.counter],
				     .cpu = group->key.cpu,
				     .flags = group->key.flags,
				     .counts = counts };

	flush->no_memory |= !counts;
	for (u32 i = 0, next = group->newest; counts && i < group->size; i++) {
		struct op_stack_count *count = op_table_at(&flush->collector->counts, next);

		next = count->older;
		count->stored =
			count->stored || passes_filter(flush->collector, count->key.node, task);
		if (count->stored) {
			counts[row.nr_counts++] =
				(struct op_frame_count){ store_stack(flush, count->key.node),
							 count->samples };
		} else {
			flush->filtered += (s64)count->samples;
			count->samples = 0;
		}
	}
	group->changed = false;
	if (!row.nr_counts)
		return;
	row.task = store_task(flush, task);
	group->id = op_db_put_recent(flush->writer, group->id, &row);
}

static void forget_counts(struct op_collector *collector, struct op_db_writer *writer)
{
	op_db_settle(writer);
	op_collector_clear_counts(collector);
	/* Leave room for new counts. The session's indexes find these rows again. */
	if (op_collector_entries(collector) > OP_COLLECTOR_MAX_ENTRIES / 4 * 3)
		op_collector_deinit(collector);
}

struct op_error *op_collector_flush(struct op_collector *collector, struct op_db_writer *writer,
				    const u32 *events, bool ends_run, s64 *filtered)
{
	struct flush flush = { .collector = collector, .writer = writer };

	update_images(&flush);
	for (u32 i = 0; i < collector->groups.count; i++) {
		struct op_count_group *group = op_table_at(&collector->groups, i);

		if (group->changed && group->size)
			store_group(&flush, group, events);
	}
	store_copies(&flush);
	collector->group = OP_NONE;
	if (ends_run || op_collector_is_full(collector))
		forget_counts(collector, writer);
	*filtered += flush.filtered;
	return flush.no_memory ? op_error_no_memory() : NULL;
}

void op_collector_forget_session(struct op_collector *collector)
{
	op_collector_deinit(collector);
	op_array_for_each(image, &collector->images->all) {
		(*image)->stored_as = 0;
		(*image)->copy_stored = false;
	}
}
