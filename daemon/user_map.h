/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image behind each cookie. */
#ifndef OP_DAEMON_USER_MAP_H
#define OP_DAEMON_USER_MAP_H

#include "lib/collect/recording.h"

struct op_cookie_image {
	u64 key;
	struct op_image *image;
};

struct op_user_map {
	int buffer;
	struct op_recording *recording;
	struct op_table cookies;
	struct op_cookie_image recent[64]; /* by the cookie's low bits */
};

void op_user_map_init(struct op_user_map *map, int buffer, struct op_recording *recording);
void op_user_map_deinit(struct op_user_map *map);
struct op_image *op_user_map_search(struct op_user_map *map, u64 cookie, u32 tgid);
struct op_error *op_user_map_identify(struct op_user_map *map, u64 cookie);

/* NULL without memory. A file's image has no name until op_user_map_identify() gives it one. */
static inline struct op_image *op_user_map_find(struct op_user_map *map, u64 cookie, u32 tgid)
{
	const struct op_cookie_image *recent = &map->recent[cookie % ARRAY_SIZE(map->recent)];

	return recent->key == cookie && recent->image ? recent->image :
							op_user_map_search(map, cookie, tgid);
}

#endif
