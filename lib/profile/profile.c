// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/profile.h"

void op_profile_add_input(struct op_profile *profile, const char *path)
{
	profile->no_memory |= !op_file_set_add(&profile->inputs, path);
}

u32 op_profile_application(const struct op_profile *profile, const struct op_sample_row *sample)
{
	u32 image = profile->session.tasks.items[sample->task].application;

	return image == OP_NONE ? OP_NONE : profile->images.items[image].same_as;
}

u32 op_profile_owner(const struct op_profile *profile, const struct op_sample_row *sample,
		     u32 image)
{
	u32 application = op_profile_application(profile, sample);
	enum op_image_kind kind = profile->images.items[image].row.kind;
	unsigned int needed =
		op_image_kind_is_kernel(kind) ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIBRARY;

	if (application == OP_NONE ||
	    ((profile->query->merge & OP_MERGE_LIB) && !profile->query->exclude_dependent))
		return image;
	return kind == OP_IMAGE_ANONYMOUS || (profile->separate & needed) ? application : image;
}
