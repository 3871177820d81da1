/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What was at a kernel address when a sample was taken. */
#ifndef OP_DAEMON_KERNEL_MAP_H
#define OP_DAEMON_KERNEL_MAP_H

#include "daemon/decoder.h"
#include "daemon/dynamic_map.h"
#include "daemon/kallsyms.h"
#include "daemon/options.h"
#include "lib/collect/recording.h"

/* Code of a module. It was there from the epoch @since up to, but not in, the epoch @until. */
struct op_module_range {
	u64 start;
	u64 end;
	u64 since;
	u64 until;
	u64 image_address; /* of @start */
	struct op_image *image;
};

struct op_kernel_map {
	int buffer;
	struct op_recording *recording;
	struct op_image *kernel;
	u64 kernel_start;
	u64 kernel_end;
	OP_ARRAY(struct op_module_range) ranges;
	size_t last_hit;
	u64 epoch; /* the last change that we know of */
	bool missed_a_change;
	struct op_dynamic_map dynamic;
	char *module_dirs; /* where modules may have been built, one a line */
	bool in_build_dir;
	struct op_kallsym answer; /* holds the name that the namer gave last */
};

struct op_error *op_kernel_map_init(struct op_kernel_map *map, int buffer,
				    struct op_recording *recording, u64 kernel_address,
				    const struct op_daemon_options *options);
void op_kernel_map_deinit(struct op_kernel_map *map);
/* Fetches the module changes that are waiting. */
struct op_error *op_kernel_map_update(struct op_kernel_map *map);
/* For an address outside the kernel's own text. */
struct op_error *op_kernel_map_search(struct op_kernel_map *map, u64 address,
				      const struct op_raw_task *when, struct op_frame *ret);

/* Such an address means the same at any time. */
static inline bool op_kernel_map_is_core(const struct op_kernel_map *map, u64 address)
{
	return address >= map->kernel_start && address < map->kernel_end;
}

static inline struct op_error *op_kernel_map_find(struct op_kernel_map *map, u64 address,
						  const struct op_raw_task *when,
						  struct op_frame *ret)
{
	if (!op_kernel_map_is_core(map, address))
		return op_kernel_map_search(map, address, when, ret);
	*ret = (struct op_frame){ map->kernel, address - map->kernel_start };
	return NULL;
}

#endif
