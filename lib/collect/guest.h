/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time that a thread of a KVM host spent in its guest. The host cannot name the guest's code. */
#ifndef OP_COLLECT_GUEST_H
#define OP_COLLECT_GUEST_H

#include "lib/collect/image.h"

/*
 * The image "[guest]", whose address 0 is the function "[guest]". Returns NULL without memory.
 * This searches all images, so keep the result instead of asking for each sample.
 */
struct op_image *op_image_guest(struct op_images *images);

#endif
