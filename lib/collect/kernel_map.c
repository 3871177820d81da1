// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/kernel_map.h"

/* kallsyms does not say where the last function of a module ends. */
#define MAX_FUNCTION_SIZE 65536

void op_kernel_map_init(struct op_kernel_map *map, struct op_images *images)
{
	*map = (struct op_kernel_map){ .images = images, .dynamic.images = images };
}

void op_kernel_map_deinit(struct op_kernel_map *map)
{
	op_dynamic_code_deinit(&map->dynamic);
	free(map->modules.items);
}

struct op_image *op_kernel_map_create_image(struct op_kernel_map *map, enum op_image_kind kind,
					    const char *name, const char *build_id)
{
	struct op_image *image = op_image_create(map->images, kind, name);
	char fallback[96];

	/* Without a build ID, nothing says that two loads are the same code. */
	snprintf(fallback, sizeof(fallback), "load-%" PRId64 "-%" PRId64 "-%zu", (s64)time(NULL),
		 op_now(), map->images->all.count);
	return image && op_image_identify(map->images, image, build_id, fallback) ? image : NULL;
}

bool op_kernel_map_add(struct op_kernel_map *map, struct op_module_range range)
{
	range.until = OP_FOR_EVER;
	return op_array_push(&map->modules, range);
}

struct op_module_range *op_kernel_map_live_module(struct op_kernel_map *map, u64 start)
{
	op_array_for_each(range, &map->modules) {
		if (range->start == start && range->until == OP_FOR_EVER && !range->image_address)
			return range;
	}
	return NULL;
}

void op_kernel_map_add_symbol(const struct op_kernel_map *map, struct op_symtab *symtabs,
			      const struct op_kallsyms_file *file)
{
	size_t rank = file->module[0] ? op_array_rank(&map->modules, start, file->address) : 0;
	const struct op_module_range *range = rank ? &map->modules.items[rank - 1] : NULL;

	if (range && file->address < range->end && !range->image->symtab &&
	    !strcmp(range->image->row.path, file->module) && file->name[0] != '$')
		op_symtab_add(&symtabs[rank - 1], file->address - range->start,
			      MIN(range->end - file->address, MAX_FUNCTION_SIZE), file->name,
			      file->flags);
}

static bool is_file_in_use(const struct op_kernel_map *map, const struct op_module_file *file)
{
	op_array_for_each(range, &map->modules) {
		if (range->image->module_file == file)
			return true;
	}
	return false;
}

void op_kernel_map_forget(struct op_kernel_map *map, u64 epoch)
{
	size_t kept = 0;

	op_array_for_each(range, &map->modules) {
		if (range->until > epoch)
			map->modules.items[kept++] = *range;
		else if (!range->image_address)
			op_image_retire_symtab(range->image);
	}
	map->modules.count = kept;
	op_array_for_each(file, &map->images->module_files) {
		if ((*file)->bytes && !is_file_in_use(map, *file))
			op_module_file_release(*file);
	}
}

static bool covers(const struct op_module_range *range, u64 address, u64 epoch)
{
	return address >= range->start && address < range->end && epoch >= range->since &&
		epoch < range->until;
}

static const struct op_module_range *module_at(struct op_kernel_map *map, u64 address, u64 epoch)
{
	const struct op_module_range *ranges = map->modules.items;
	size_t i = map->last_hit;

	if (i >= map->modules.count || !covers(&ranges[i], address, epoch)) {
		for (i = map->modules.count; i && !covers(&ranges[i - 1], address, epoch);)
			i--;
		if (!i--)
			return NULL;
	}
	map->last_hit = i;
	return &ranges[i];
}

bool op_kernel_map_find_other(struct op_kernel_map *map, u64 address, struct op_moment when,
			      struct op_frame *ret)
{
	const struct op_module_range *range = module_at(map, address, when.epoch);

	if ((!range || range->end_is_rough) &&
	    op_dynamic_code_find(&map->dynamic, address, when.time, ret))
		return true;
	if (!range)
		return false;
	if (range->image->module_file)
		range->image->module_file->is_sampled = true;
	*ret = (struct op_frame){ range->image, address - range->start + range->image_address };
	return true;
}

/* The address is left out, as it would reveal the kernel's randomised layout. */
struct op_frame op_kernel_map_unknown(struct op_kernel_map *map)
{
	return (struct op_frame){ op_image_special(map->images, OP_IMAGE_KERNEL_DYNAMIC), 0 };
}
