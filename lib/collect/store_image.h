/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes images and their names to a session, within the caller's transaction. */
#ifndef OP_COLLECT_STORE_IMAGE_H
#define OP_COLLECT_STORE_IMAGE_H

#include "lib/collect/image.h"
#include "libdb/writer.h"

/* Writes @image unless the session has it already. Returns its ID. */
u32 op_image_store(struct op_image *image, struct op_db_writer *writer);
/*
 * Writes the function at @address unless the session has it already. Returns its ID, or 0 if the
 * address has no name. The image must have been stored.
 */
u32 op_image_store_symbol(struct op_image *image, struct op_db_writer *writer, u64 address);
/*
 * Rewrites the stored images that have changed, and names their locations. An image that was stored
 * before its file had been read gets its identity and names in this way.
 */
void op_images_store_changes(struct op_images *images, struct op_db_writer *writer);

#endif
