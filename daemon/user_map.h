/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The image behind each cookie. */
#ifndef OP_DAEMON_USER_MAP_H
#define OP_DAEMON_USER_MAP_H

#include <oprofile/records.h>

#include "daemon/unwind_tables.h"

struct op_cookie_image {
	u64 key;
	struct op_image *image;
	u32 last_used; /* the round in which it was last used */
	bool is_idle; /* its symbols are to go, and its next sample brings the file again */
};

struct op_user_map {
	int buffer;
	struct op_recording *recording;
	struct op_table cookies;
	u32 round; /* counts the calls of op_user_map_pick_idle() */
	struct op_cookie_image recent[64]; /* by the cookie's low bits */
	struct op_unwind_tables tables;
};

/* @map must not move afterwards. Deinit must follow in any case. */
struct op_error *op_user_map_init(struct op_user_map *map, int buffer,
				  struct op_recording *recording);
void op_user_map_deinit(struct op_user_map *map);
/* The slow path of op_user_map_find(). */
struct op_image *op_user_map_search(struct op_user_map *map, u64 cookie, u32 tgid);
/*
 * Call this when the module announces a cookie. It fetches the file from the module, gives the
 * image its path, and has sandboxes find the names and the unwind table unless those are there.
 */
struct op_error *op_user_map_identify(struct op_user_map *map,
				      const struct op_image_record *record);
/*
 * These two bound the memory of symbol tables. Call the first before the samples are drained, and
 * the second after they have been flushed. With @all, even the tables that are in use go.
 */
void op_user_map_pick_idle(struct op_user_map *map, bool all);
void op_user_map_drop_idle(struct op_user_map *map);

/*
 * Returns the image for @cookie in the process @tgid, or NULL without memory. A file's image has no
 * path until op_user_map_identify() gives it one.
 */
static inline struct op_image *op_user_map_find(struct op_user_map *map, u64 cookie, u32 tgid)
{
	const struct op_cookie_image *recent = &map->recent[cookie % ARRAY_SIZE(map->recent)];

	return recent->key == cookie && recent->image ? recent->image :
							op_user_map_search(map, cookie, tgid);
}

#endif
