/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_IMAGE_H
#define OP_IMAGE_H

#include <oprofile/ioctl.h>

#include "cookie.h"
#include "main.h"

void op_images_init(bool extended_stream);
void op_images_deinit(void);
int op_image_add(struct op_cookie *cookie, struct file *file);
unsigned long op_images_expire(void (*missed)(struct op_cookie *cookie, u64 value));
bool op_image_next_announcement(u64 *ret);
long op_image_ioctl(struct op_image_query __user *user_query);

#endif
