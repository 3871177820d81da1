// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/ioctl.h>

#include "daemon/user_map.h"

void op_user_map_init(struct op_user_map *map, int buffer, struct op_recording *recording)
{
	*map = (struct op_user_map){ .buffer = buffer,
				     .recording = recording,
				     .cookies = OP_TABLE(struct op_cookie_image) };
}

void op_user_map_deinit(struct op_user_map *map)
{
	op_table_clear(&map->cookies);
}

static struct op_image *create_image(struct op_images *images, u64 cookie)
{
	switch (cookie) {
	case OP_COOKIE_VDSO:
		return op_image_vdso(images);
	case OP_COOKIE_INVALID:
		return op_image_special(images, OP_IMAGE_UNKNOWN);
	default:
		return op_image_create(images, OP_IMAGE_FILE, "[unknown-file]");
	}
}

struct op_image *op_user_map_search(struct op_user_map *map, u64 cookie, u32 tgid)
{
	struct op_cookie_image *entry;

	if (cookie == OP_COOKIE_NONE)
		return op_image_anonymous(&map->recording->images, tgid);
	if (cookie == OP_COOKIE_VDSO32)
		return op_image_vdso32(&map->recording->images, tgid);
	entry = op_table_get(&map->cookies, &cookie);
	if (!entry)
		return NULL;
	entry->image = entry->image ?: create_image(&map->recording->images, cookie);
	map->recent[cookie % ARRAY_SIZE(map->recent)] = *entry;
	return entry->image;
}

struct op_error *op_user_map_identify(struct op_user_map *map, u64 cookie)
{
	struct op_image *image = op_user_map_find(map, cookie, 0);
	struct op_image_query query = { .cookie = cookie };

	if (!image)
		return op_error_no_memory();
	/* EINVAL: a second announcement of a cookie that we have traded already. */
	if (ioctl(map->buffer, OP_IOC_IMAGE, &query) < 0) {
		if (errno != EINVAL)
			image->problem = strerror(errno);
		return NULL;
	}
	image->row.path =
		op_strings_add(&map->recording->images.strings, query.path) ?: image->row.path;
	image->row.size = (s64)query.size;
	image->row.mtime_ns = query.mtime_ns;
	image->changed = true;
	return op_inspector_submit(map->recording->inspector, image, query.inode, query.fd);
}
