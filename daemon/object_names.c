// SPDX-License-Identifier: GPL-2.0-or-later
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>

#include "daemon/object_names.h"
#include "lib/base/text.h"

/* Caches whose objects round up to one size are merged, and then have the largest one's. */
#define MERGED_ALIGNMENT 64
/* A struct up to this size, such as a wait queue, only wraps its lock and says little itself. */
#define MAX_WRAPPER_SIZE 128
#define MAX_NAME 128
#define MAX_NESTING 16

static const char *const lock_structs[OP_NR_LOCK_TYPES] = {
	[OP_LOCK_SPINLOCK] = "spinlock,raw_spinlock",
	[OP_LOCK_RWLOCK_READ] = "qrwlock",
	[OP_LOCK_RWLOCK_WRITE] = "qrwlock",
	[OP_LOCK_MUTEX] = "mutex",
	[OP_LOCK_RWSEM_READ] = "rw_semaphore",
	[OP_LOCK_RWSEM_WRITE] = "rw_semaphore",
	[OP_LOCK_PERCPU_READ] = "percpu_rw_semaphore",
	[OP_LOCK_PERCPU_WRITE] = "percpu_rw_semaphore",
	[OP_LOCK_RT_MUTEX] = "rt_mutex,rt_mutex_base",
	[OP_LOCK_SEMAPHORE] = "semaphore",
};

struct search {
	const struct btf *btf;
	const char *lock_structs;
	char name[MAX_NAME]; /* of the first match */
	bool is_ambiguous;
};

/* Returns 0 for a member that is not there. It may lie in members that have no name. */
static u32 offset_in(const struct btf *btf, const struct btf_type *type, const char *name,
		     bool *found)
{
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		u32 offset = btf_member_bit_offset(type, i) / 8;

		if (member->name_off)
			*found = !strcmp(btf__name_by_offset(btf, member->name_off), name);
		else
			offset += offset_in(btf, btf__type_by_id(btf, member->type), name, found);
		if (*found)
			return offset;
	}
	return 0;
}

static bool find_offset(const struct btf *btf, const char *type, const char *member, __u16 *ret)
{
	int id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);
	bool found = false;

	*ret = id > 0 ? offset_in(btf, btf__type_by_id(btf, id), member, &found) : 0;
	return found;
}

bool op_object_names_init(struct op_object_names *names, const char *dir,
			  struct op_slab_layout *ret)
{
	_cleanup_free_ char *path = op_format("%s/vmlinux", dir);
	const struct btf *btf;

	libbpf_set_print(NULL);
	*names = (struct op_object_names){ .dir = dir,
					   .kernel = path ? btf__parse_raw(path) : NULL };
	btf = names->kernel;
	return btf && find_offset(btf, "slab", "slab_cache", &ret->cache) &&
		find_offset(btf, "kmem_cache", "size", &ret->stride) &&
		find_offset(btf, "kmem_cache", "object_size", &ret->object_size) &&
		find_offset(btf, "kmem_cache", "red_left_pad", &ret->left_padding) &&
		find_offset(btf, "kmem_cache", "name", &ret->name);
}

static void forget_modules(struct op_object_names *names)
{
	op_array_for_each(module, &names->modules)
		btf__free(*module);
	op_array_clear(&names->modules);
}

void op_object_names_deinit(struct op_object_names *names)
{
	forget_modules(names);
	btf__free(names->kernel);
	names->kernel = NULL;
}

static void read_modules(struct op_object_names *names, u32 epoch)
{
	const struct dirent *entry;
	DIR *dir;

	if (names->has_modules && epoch <= names->epoch)
		return;
	forget_modules(names);
	names->has_modules = true;
	names->epoch = epoch;
	dir = opendir(names->dir);
	while (dir && (entry = readdir(dir))) {
		_cleanup_free_ char *path = op_format("%s/%s", names->dir, entry->d_name);
		struct btf *module =
			path && entry->d_name[0] != '.' && strcmp(entry->d_name, "vmlinux") != 0 ?
			btf__parse_raw_split(path, names->kernel) :
			NULL;

		if (module && !op_array_push(&names->modules, module))
			btf__free(module);
	}
	if (dir)
		closedir(dir);
}

static void note_match(struct search *search, const char *name)
{
	search->is_ambiguous |= search->name[0] && strcmp(search->name, name) != 0;
	snprintf(search->name, sizeof(search->name), "%s", name);
}

/* Looks for the lock at @offset in the type @id. @path names that type's place so far. */
static void descend(struct search *search, u32 id, u32 offset, const char *path, int depth)
{
	const struct btf *btf = search->btf;
	const char *declared = btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off), *name;
	int resolved = btf__resolve_type(btf, id);
	const struct btf_type *type = resolved > 0 ? btf__type_by_id(btf, resolved) : NULL;
	char inner[MAX_NAME];

	if (!type || depth > MAX_NESTING || offset >= (u64)MAX(btf__resolve_size(btf, resolved), 0))
		return;
	if (btf_is_array(type)) {
		snprintf(inner, sizeof(inner), "%s[]", path);
		descend(search, btf_array(type)->type,
			offset % MAX(btf__resolve_size(btf, btf_array(type)->type), 1), inner,
			depth + 1);
		return;
	}
	if (!btf_is_composite(type))
		return;
	name = btf__name_by_offset(btf, type->name_off);
	if (depth && !offset && name[0] && op_list_has(search->lock_structs, name)) {
		note_match(search, path);
		return;
	}
	if (name[0] && (!depth || type->size > MAX_WRAPPER_SIZE))
		path = name;
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		u32 start = btf_member_bit_offset(type, i) / 8;
		/* An rwlock_t has no tag, and is called after its own member like the other locks.
		 */
		bool is_named = member->name_off && strcmp(declared, "rwlock_t") != 0;

		snprintf(inner, sizeof(inner), "%s%s%s", path, is_named ? "." : "",
			 is_named ? btf__name_by_offset(btf, member->name_off) : "");
		if (start <= offset)
			descend(search, member->type, offset - start, inner, depth + 1);
	}
}

static void search_in(struct search *search, const struct btf *btf, u32 first,
		      const struct op_lock_record *record)
{
	search->btf = btf;
	for (u32 id = first; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_struct(type) && type->name_off &&
		    record->object_size - type->size < MERGED_ALIGNMENT)
			descend(search, id, record->object_offset, "", 0);
	}
}

const char *op_object_lock_name(struct op_object_names *names, const struct op_lock_record *record,
				u32 epoch, struct op_strings *strings)
{
	struct search search = { .lock_structs = lock_structs[record->type] };

	if (!names->kernel || !search.lock_structs)
		return NULL;
	read_modules(names, epoch);
	search_in(&search, names->kernel, 1, record);
	op_array_for_each(module, &names->modules)
		search_in(&search, *module, btf__type_cnt(names->kernel), record);
	return search.name[0] && !search.is_ambiguous ? op_strings_add(strings, search.name) : NULL;
}
