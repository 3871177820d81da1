/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells what was at a kernel address when a sample was taken. The map only stores these facts. Each
 * source of samples finds them in its own way, and fills them in.
 */
#ifndef OP_COLLECT_KERNEL_MAP_H
#define OP_COLLECT_KERNEL_MAP_H

#include "lib/collect/dynamic_code.h"
#include "lib/symbols/kallsyms_file.h"

/* When a sample was taken. */
struct op_moment {
	u64 epoch; /* any number that grows whenever a module comes or goes; the time will do */
	u64 time; /* CLOCK_MONOTONIC, for generated code */
};

/* Code of a module. It was there from the epoch @since up to, but not in, the epoch @until. */
struct op_module_range {
	u64 start;
	u64 end;
	u64 since;
	u64 until;
	u64 image_address; /* the address of @start within the image */
	struct op_image *image;
	bool end_is_rough; /* generated code may lie before the end */
};

struct op_kernel_map {
	struct op_images *images;
	struct op_image *kernel;
	u64 start; /* of the kernel's own text; both 0 where its addresses are hidden */
	u64 end;
	OP_ARRAY(struct op_module_range) modules; /* those of one epoch do not overlap */
	size_t last_hit;
	struct op_dynamic_code dynamic;
};

void op_kernel_map_init(struct op_kernel_map *map, struct op_images *images);
void op_kernel_map_deinit(struct op_kernel_map *map);
/*
 * Adds an image for the kernel or for one load of a module. @build_id may be empty. Returns NULL
 * without memory.
 */
struct op_image *op_kernel_map_create_image(struct op_kernel_map *map, enum op_image_kind kind,
					    const char *name, const char *build_id);
/*
 * Adds @range, and sets its @until to OP_FOR_EVER. The caller lowers that in ->modules when the
 * code goes. Returns false without memory.
 */
bool op_kernel_map_add(struct op_kernel_map *map, struct op_module_range range);
/*
 * Returns the range of the loaded module whose text starts at @start, or NULL. Init text does not
 * count. The pointer is valid until ranges are added or forgotten.
 */
struct op_module_range *op_kernel_map_live_module(struct op_kernel_map *map, u64 start);
/*
 * Adds the function that @file has stepped to, if it lies in a module of its name that has no names
 * yet. The ranges must be sorted, and @symtabs has a table for each.
 */
void op_kernel_map_add_symbol(const struct op_kernel_map *map, struct op_symtab *symtabs,
			      const struct op_kallsyms_file *file);
/*
 * Frees the ranges, symbols and file copies of the modules that had gone by @epoch. Call it when
 * all samples from before then have been flushed.
 */
void op_kernel_map_forget(struct op_kernel_map *map, u64 epoch);

/*
 * Resolves an address in the kernel's own text, which is the same at any time. Returns false for
 * any other address, and *@ret is then meaningless.
 */
static inline bool op_kernel_map_find_core(const struct op_kernel_map *map, u64 address,
					   struct op_frame *ret)
{
	*ret = (struct op_frame){ map->kernel, address - map->start };
	return ret->address < map->end - map->start;
}

/* Resolves an address in a module or in generated code. Returns false if none was there @when. */
bool op_kernel_map_find_other(struct op_kernel_map *map, u64 address, struct op_moment when,
			      struct op_frame *ret);
/*
 * Returns the location for an address that neither look-up knows. Its image is NULL without memory.
 */
struct op_frame op_kernel_map_unknown(struct op_kernel_map *map);

#endif
