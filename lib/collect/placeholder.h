/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Images for time whose code cannot be named, though the reason for that can. */
#ifndef OP_COLLECT_PLACEHOLDER_H
#define OP_COLLECT_PLACEHOLDER_H

#include "lib/collect/image.h"

/* A thread of a KVM host was in its guest. */
#define OP_GUEST_NAME "[guest]"
/* The kernel had stopped the event for taking too many samples between two ticks. */
#define OP_THROTTLED_NAME "[throttled]"
/* Nobody held the lock, but its waiter had yet to wake up, get a CPU, or have its turn. */
#define OP_FREE_LOCK_NAME "[nobody]"

/*
 * The image @name, whose address 0 is the function of that name. Returns NULL without memory.
 * This searches all images, so keep the result instead of asking for each sample.
 */
struct op_image *op_image_placeholder(struct op_images *images, const char *name);

#endif
