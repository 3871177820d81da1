// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/store_image.h"

struct naming {
	struct op_image *image;
	struct op_db_writer *writer;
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

u32 op_image_store_symbol(struct op_image *image, struct op_db_writer *writer, u64 address)
{
	const struct op_stored_symbol *known = image->stored_symbols.items;
	size_t rank = op_array_rank(&image->stored_symbols, address, address);
	struct op_symbol_row row = { .image = image->stored_as };
	char name[OP_STAND_IN_SIZE];
	u32 id;

	if (rank && address - known[rank - 1].address < known[rank - 1].size)
		return known[rank - 1].id;
	if (!op_image_find_symbol(image, address, name, &row))
		return 0;
	id = op_db_symbol(writer, &row, image->has_all_symbols);
	remember_symbol(image, (struct op_stored_symbol){ row.address, row.size, id });
	return id;
}

static void note_problem(const struct op_image *image, struct op_db_writer *writer)
{
	_cleanup_free_ char *note =
		op_format("%s has no function names: %s", image->row.path, image->problem);

	if (note)
		op_db_add_note(writer, note);
}

static void write_image(struct op_image *image, struct op_db_writer *writer)
{
	u32 known = 0;

	if (!image->stored_as && image->row.identity)
		known = op_db_find_image(writer, image->row.identity);
	if (!image->stored_as)
		image->has_all_symbols = !known;
	else if (image->stored_symbols.count)
		image->has_all_symbols = false; /* as we forget them below */
	image->stored_as = known ?: op_db_put_image(writer, image->stored_as, &image->row);
	image->changed = false;
	image->stored_symbols.count = 0;
	for (u32 i = 0; !known && image->segments && i < image->segments->count; i++)
		op_db_add_segment(writer, image->stored_as, &image->segments->items[i]);
	if (image->problem)
		note_problem(image, writer);
}

u32 op_image_store(struct op_image *image, struct op_db_writer *writer)
{
	if (!image->stored_as)
		write_image(image, writer);
	return image->stored_as;
}

static u32 name_location(void *context, u64 address)
{
	const struct naming *naming = context;

	return op_image_store_symbol(naming->image, naming->writer, address);
}

/* It tells opannotate whether a source is newer than the build. */
static void take_time_of_file(struct op_image *module)
{
	module->changed |= module->row.mtime_ns != module->module_file->mtime_ns;
	module->row.mtime_ns = module->module_file->mtime_ns;
}

void op_images_store_changes(struct op_images *images, struct op_db_writer *writer)
{
	/* Not op_array_for_each(): a namer may add images. */
	for (size_t i = 0; i < images->all.count; i++) {
		struct naming naming = { images->all.items[i], writer };

		if (naming.image->module_file)
			take_time_of_file(naming.image);
		if (!naming.image->stored_as || !naming.image->changed)
			continue;
		write_image(naming.image, writer);
		op_db_name_locations(writer, naming.image->stored_as, name_location, &naming);
	}
}
