// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/guest.h"

#define GUEST_NAME "[guest]"

static bool name_guest(struct op_image *image _unused_, u64 address, struct op_symbol_row *ret)
{
	ret->address = address;
	ret->size = 1;
	ret->name = GUEST_NAME;
	return true;
}

struct op_image *op_image_guest(struct op_images *images)
{
	struct op_image *image;

	op_array_for_each(known, &images->all) {
		if ((*known)->namer == name_guest)
			return *known;
	}
	/* This kind has no file, and is no part of the host's kernel. */
	image = op_image_create(images, OP_IMAGE_UNKNOWN, GUEST_NAME);
	if (image) {
		image->row.identity = image->row.path;
		image->namer = name_guest;
	}
	return image;
}
