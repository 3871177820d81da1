// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/used.h"

bool *op_used_frames(const struct op_profile *profile)
{
	bool *used = calloc(profile->frames.count + 1, sizeof(bool));

	if (!used)
		return NULL;
	op_array_for_each(sample, &profile->selection.samples) {
		u32 cause = sample->detail == OP_NONE ?
			OP_NONE :
			profile->session.details.items[sample->detail].cause_frame;

		used[sample->frame] = true;
		if (cause != OP_NONE)
			used[cause] = true;
	}
	op_array_for_each(arc, &profile->selection.arcs)
		used[arc->frame] = true;
	for (u32 frame = (u32)profile->frames.count; frame--;) {
		if (used[frame] && op_frame_caller(profile, frame) != OP_NONE)
			used[op_frame_caller(profile, frame)] = true;
	}
	return used;
}

bool *op_used_sites(const struct op_profile *profile)
{
	_cleanup_free_ bool *frames = op_used_frames(profile);
	bool *sites = frames ? calloc(profile->sites.count + 1, sizeof(bool)) : NULL;

	for (size_t i = 0; sites && i < profile->frames.count; i++)
		sites[profile->frames.items[i].site] |= frames[i];
	return sites;
}
