// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>
#include <sys/ioctl.h>

#include "daemon/user_map.h"

/* Files without recent samples keep this many bytes of symbols, to spare reading them again. */
#define MAX_IDLE_SIZE (8 << 20)

/* This round may have begun a moment ago, so the one before counts too. */
static bool is_in_use(void *context, u64 cookie)
{
	const struct op_user_map *map = context;
	const struct op_cookie_image *entry = op_table_find(&map->cookies, &cookie);

	return entry && map->round - entry->last_used <= 1;
}

struct op_error *op_user_map_init(struct op_user_map *map, int buffer,
				  struct op_recording *recording)
{
	*map = (struct op_user_map){ .buffer = buffer,
				     .recording = recording,
				     .cookies = OP_TABLE(struct op_cookie_image),
				     .tables = { .buffer = buffer,
						 .recording = recording,
						 .is_in_use = is_in_use,
						 .context = map } };
	return op_unwind_tables_init(&map->tables);
}

void op_user_map_deinit(struct op_user_map *map)
{
	op_unwind_tables_deinit(&map->tables);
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
	entry->last_used = map->round;
	map->recent[cookie % ARRAY_SIZE(map->recent)] = *entry;
	return entry->image;
}

struct op_error *op_user_map_identify(struct op_user_map *map, const struct op_image_record *record)
{
	u64 cookie = record->cookie;
	struct op_cookie_image *entry = op_table_get(&map->cookies, &cookie);
	struct op_inspector *inspector = map->recording->inspector;
	struct op_images *images = &map->recording->images;
	struct op_image_query query = { .cookie = cookie };
	int failure = ioctl(map->buffer, OP_IOC_IMAGE, &query) < 0 ? errno : 0;
	_cleanup_close_ int file = failure ? -1 : query.fd;
	const char *path = op_strings_add(&images->strings, query.path);
	struct op_image *image;
	struct op_error *err;

	if (!entry || !path)
		return op_error_no_memory();
	entry->last_used = map->round;
	entry->is_idle = false;
	/* A JIT's file gets a cookie for each page that is written. They need no image each. */
	if (!entry->image && !failure) {
		entry->image =
			op_inspector_find_raw_code(inspector, path, query.inode, (s64)query.size);
		if (entry->image)
			return NULL;
	}
	image = entry->image = entry->image ?: create_image(images, cookie);
	if (!image)
		return op_error_no_memory();
	/* EINVAL means a second announcement of a cookie whose file we have fetched already. */
	if (failure && failure != EINVAL)
		image->problem = strerror(failure);
	err = failure ? NULL : op_unwind_tables_request(&map->tables, &query);
	if (err || failure || image->symtab)
		return err;
	image->mapped_by = record->bias ? (pid_t)record->tgid : 0;
	image->bias = record->bias;
	image->row.path = path;
	image->row.size = (s64)query.size;
	image->row.mtime_ns = query.mtime_ns;
	image->changed = true;
	return op_inspector_submit(inspector, image, query.inode, op_take_fd(&file));
}

static int latest_first(const void *left, const void *right, void *context _unused_)
{
	const struct op_cookie_image *const *a = left, *const *b = right;

	return COMPARE((*b)->last_used, (*a)->last_used);
}

static size_t size_of(const struct op_symtab *symtab)
{
	return symtab->symbols.count * sizeof(struct op_symbol) + symtab->names.count;
}

/*
 * A path would not lead back to a file that has been deleted, or is in a container. So a table goes
 * only if the module has agreed to hand the file over again.
 */
void op_user_map_pick_idle(struct op_user_map *map, bool all)
{
	OP_ARRAY(struct op_cookie_image *) unused = {};
	size_t size = 0;

	for (u32 i = 0; i < map->cookies.count; i++) {
		struct op_cookie_image *entry = op_table_at(&map->cookies, i);

		if (entry->image && entry->image->symtab &&
		    entry->image->row.kind == OP_IMAGE_FILE &&
		    (all || entry->last_used != map->round))
			op_array_push(&unused, entry);
	}
	op_array_sort(&unused, latest_first, NULL);
	op_array_for_each(entry, &unused) {
		size += size_of((*entry)->image->symtab);
		if (all || size > MAX_IDLE_SIZE)
			(*entry)->is_idle =
				ioctl(map->buffer, OP_IOC_ANNOUNCE, &(*entry)->key) == 0;
	}
	free(unused.items);
	op_unwind_tables_try_again(&map->tables);
	map->round++;
	/* A file counts as used when it is looked up, so nothing may spare that in the new round.
	 */
	memset(map->recent, 0, sizeof(map->recent));
	op_memo_forget_all(map->recording->collector.memo);
}

void op_user_map_drop_idle(struct op_user_map *map)
{
	bool any = false;

	for (u32 i = 0; i < map->cookies.count; i++) {
		struct op_cookie_image *entry = op_table_at(&map->cookies, i);

		if (entry->is_idle)
			op_image_retire_symtab(entry->image);
		any |= entry->is_idle;
		entry->is_idle = false;
	}
	if (any)
		malloc_trim(0);
}
