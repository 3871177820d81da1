// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stacks form a tree, so those with a common root share its nodes. The tables also remember
 * each row's ID in the session, which spares most look-ups there.
 */
#include "lib/base/text.h"
#include "lib/collect/collector.h"

/* Entries of all tables together; this bounds the memory to about 25 MiB. */
#define MAX_ENTRIES 400000
#define SYMBOL_BLOCK 256

struct node {
	struct {
		u32 caller; /* or OP_NONE */
		u32 image;
		u64 address;
	} key;
	u32 id;
	bool is_new; /* the session cannot have callees of it that we do not know */
};

struct location {
	struct {
		u64 image;
		u64 address;
	} key;
	u32 id;
};

/* The function that was last found in a block of the kernel's text. */
struct kernel_symbol {
	u64 key;
	u64 address;
	u32 size;
	u32 id;
};

struct task {
	struct {
		char comm[OP_COMM_SIZE];
		u32 application;
		u32 tgid;
		u32 tid;
		u32 is_target;
	} key;
	u32 id;
};

struct count {
	struct {
		u32 node;
		u32 task;
		u32 cpu;
		u16 counter;
		u16 flags;
	} key;
	u64 samples;
};

struct flush {
	struct op_collector *collector;
	struct op_db_writer *writer;
	struct op_image *image; /* being named */
	bool no_memory;
};

void op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep)
{
	*collector = (struct op_collector){
		.images = images,
		.keep = keep,
		.nodes = OP_TABLE(struct node),
		.kernel_symbols = OP_TABLE(struct kernel_symbol),
		.locations = OP_TABLE(struct location),
		.tasks = OP_TABLE(struct task),
		.counts = OP_TABLE(struct count),
	};
}

void op_collector_deinit(struct op_collector *collector)
{
	collector->knows_all = false;
	op_table_clear(&collector->nodes);
	op_table_clear(&collector->kernel_symbols);
	op_table_clear(&collector->locations);
	op_table_clear(&collector->tasks);
	op_table_clear(&collector->counts);
}

static inline bool descend(struct op_collector *collector, u32 *at, const struct op_image *image,
			   u64 address)
{
	struct node wanted = { .key = { *at, image->number, address } };

	*at = op_table_intern(&collector->nodes, &wanted.key);
	return *at != OP_NONE;
}

static bool find_stack(struct op_collector *collector, const struct op_sample *sample, u32 *ret)
{
	*ret = OP_NONE;
	if (sample->flags & OP_SAMPLE_CUT) {
		struct op_image *cut = op_image_special(collector->images, OP_IMAGE_CUT);

		if (!cut || !descend(collector, ret, cut, 0))
			return false;
	}
	for (u32 i = sample->nr_frames; i--;) {
		if (!descend(collector, ret, sample->frames[i].image, sample->frames[i].address))
			return false;
	}
	return true;
}

static bool find_task(struct op_collector *collector, const struct op_sample *sample, u32 *ret)
{
	bool threads = collector->keep & OP_SEPARATE_THREAD;
	struct task wanted = { .key = {
				       .application = sample->application ?
					       sample->application->number :
					       OP_NONE,
				       .tgid = threads ? sample->tgid : OP_NONE,
				       .tid = threads ? sample->tid : OP_NONE,
				       .is_target = !!(sample->flags & OP_SAMPLE_TARGET),
			       } };

	memcpy(wanted.key.comm, sample->comm, strnlen(sample->comm, OP_COMM_SIZE - 1));
	*ret = op_table_intern(&collector->tasks, &wanted.key);
	return *ret != OP_NONE;
}

bool op_collector_add(struct op_collector *collector, const struct op_sample *sample)
{
	u32 number;
	struct count wanted = { .key = {
					.cpu = collector->keep & OP_SEPARATE_CPU ? sample->cpu :
										   OP_NONE,
					.counter = (u16)sample->counter,
					.flags = sample->flags & OP_STORED_FLAGS,
				} };

	if (!find_stack(collector, sample, &wanted.key.node) ||
	    !find_task(collector, sample, &wanted.key.task))
		return false;
	number = op_table_intern(&collector->counts, &wanted.key);
	if (number != OP_NONE)
		((struct count *)op_table_at(&collector->counts, number))->samples++;
	return number != OP_NONE;
}

bool op_collector_is_full(const struct op_collector *collector)
{
	return collector->nodes.count + collector->locations.count + collector->tasks.count +
		collector->counts.count >
		MAX_ENTRIES;
}

static u32 store_symbol(void *context, u64 address)
{
	struct flush *flush = context;
	struct op_symbol_row row = { .image = flush->image->stored_as };
	struct kernel_symbol *last = NULL;
	u32 id;

	if (flush->image->row.kind == OP_IMAGE_KERNEL)
		last = op_table_get(&flush->collector->kernel_symbols,
				    &(u64){ address / SYMBOL_BLOCK });
	if (last && address - last->address < last->size)
		return last->id;
	id = op_image_find_symbol(flush->image, address, &row) ? op_db_symbol(flush->writer, &row) :
								 0;
	if (last && id)
		*last = (struct kernel_symbol){ last->key, row.address, row.size, id };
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
	flush->collector->knows_all &= !known;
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
	struct location wanted = { .key = { image, address } };
	struct location *location = op_table_get(&flush->collector->locations, &wanted.key);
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
	struct node *node = op_table_at(&flush->collector->nodes, number);
	struct op_frame_row row = {};

	if (node->id)
		return node->id;
	if (node->key.caller != OP_NONE) {
		row.caller = store_stack(flush, node->key.caller);
		node->is_new =
			((struct node *)op_table_at(&flush->collector->nodes, node->key.caller))
				->is_new;
	}
	row.location = store_location(flush, node->key.image, node->key.address);
	node->is_new |= flush->collector->knows_all;
	node->id = op_db_frame(flush->writer, &row, &node->is_new);
	return node->id;
}

static u32 store_task(struct flush *flush, struct task *task)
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

static bool passes_filter(const struct op_collector *collector, const struct count *count,
			  const struct task *task)
{
	const struct node *leaf = op_table_at(&collector->nodes, count->key.node);

	return !collector->image_filter || is_listed(collector, leaf->key.image) ||
		(collector->filter_by_application && is_listed(collector, task->key.application));
}

struct op_error *op_collector_flush(struct op_collector *collector, struct op_db_writer *writer,
				    const u32 *events, s64 *filtered)
{
	struct flush flush = { .collector = collector, .writer = writer };

	update_images(&flush);
	for (u32 i = 0; i < collector->counts.count; i++) {
		const struct count *count = op_table_at(&collector->counts, i);
		struct task *task = op_table_at(&collector->tasks, count->key.task);
		struct op_sample_row row = {
			.event = events[count->key.counter],
			.cpu = count->key.cpu,
			.flags = count->key.flags,
			.count = count->samples,
		};

		if (!passes_filter(collector, count, task)) {
			*filtered += (s64)count->samples;
			continue;
		}
		row.frame = store_stack(&flush, count->key.node);
		row.task = store_task(&flush, task);
		op_db_add_sample(writer, &row);
	}
	store_copies(&flush);
	op_table_clear(&collector->counts);
	/* Leave room for new counts. The session's indexes find these rows again. */
	if (collector->nodes.count + collector->locations.count + collector->tasks.count >
	    MAX_ENTRIES / 4 * 3)
		op_collector_deinit(collector);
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
