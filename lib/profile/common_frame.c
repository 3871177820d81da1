// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/common_frame.h"

/* A path of functions from a root. A longer path has a higher number than its parts. */
struct path {
	struct {
		u32 caller; /* a path, or OP_NONE */
		u32 function;
	} key;
	struct op_weighted_frame all; /* one frame with this path, and all the weight below it */
	double own_weight;
};

/* Returns the number of the path of @at, or OP_NONE. */
static u32 add(struct op_profile *profile, struct op_table *paths, struct op_weighted_frame at)
{
	struct op_weighted_frame caller = { op_frame_caller(profile, at.frame), at.weight };
	struct path *path, wanted = { .key.function = op_frame_site(profile, at.frame)->function };

	wanted.key.caller = caller.frame == OP_NONE ? OP_NONE : add(profile, paths, caller);
	path = op_table_get(paths, &wanted.key);
	profile->no_memory |= !path;
	if (!path)
		return OP_NONE;
	path->all = (struct op_weighted_frame){ at.frame, path->all.weight + at.weight };
	return op_table_number(paths, path);
}

struct op_weighted_frame op_common_frame(struct op_profile *profile,
					 const op_weighted_frames *frames, double needed)
{
	_cleanup_table_ struct op_table paths = OP_TABLE(struct path);
	struct op_weighted_frame heaviest = { frames->items[0].frame, 0 };

	op_array_for_each(at, frames) {
		u32 number = add(profile, &paths, *at);

		if (number != OP_NONE)
			((struct path *)op_table_at(&paths, number))->own_weight += at->weight;
	}
	for (u32 i = paths.count; i--;) {
		const struct path *path = op_table_at(&paths, i);

		if (path->all.weight >= needed)
			return path->all;
		if (path->own_weight > heaviest.weight)
			heaviest = (struct op_weighted_frame){ path->all.frame, path->own_weight };
	}
	return heaviest;
}
