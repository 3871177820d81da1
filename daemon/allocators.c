// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "daemon/allocators.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

enum role {
	PROBES,
	GIVES_PAGES,
	GIVES_OBJECTS,
	KEEPS_POOL,
	GIVES_AREAS,
	MAKES_AREA,
	DESCRIBES_AREA,
	LISTS_AREAS,
	GIVES_PERCPU,
	FILLS_ALLOCATOR,
	FILLS_PAGE_CACHE,
	FILLS_PROCESS,
	LOOKED_UP,
};

/* Each is a list for op_function_fits(), and is for the kernel's own functions only. */
static const char *const patterns[LOOKED_UP] = {
	[PROBES] =
		"traceiter_* *trace_kmalloc *trace_kmem_cache_alloc *trace_mm_page_alloc"
		" *trace_percpu_alloc_percpu *kretprobe_* *rethook_* trampoline_handler call_break_hook"
		" brk_handler do_debug_exception do_el1_brk64 el1_dbg el1_brk64 el1h_64_sync*",
	[GIVES_PAGES] = "alloc_pages* alloc_frozen_pages* alloc_page_interleave folio_alloc*"
			" get_free_pages* get_zeroed_page* vma_alloc_* filemap_alloc_folio*"
			" page_cache_alloc",
	[GIVES_OBJECTS] =
		"kmalloc* kzalloc* kv[mzc]alloc* kvrealloc* do_kmalloc_node kmem_cache_alloc* krealloc*"
		" do_krealloc k*memdup* kstrdup* kstrndup k*asprintf* *memdup_user*"
		" strndup_user devm_kmalloc",
	[KEEPS_POOL] = "mempool_alloc* mempool_kmalloc",
	[GIVES_AREAS] = "vmalloc* vzalloc* vcalloc* vrealloc* vm_area_alloc_pages",
	[MAKES_AREA] = "vmalloc_node_range*",
	[DESCRIBES_AREA] = "get_vm_area_node",
	[LISTS_AREAS] = "alloc_vmap_area preload_this_cpu_lock va_clip",
	[GIVES_PERCPU] = "pcpu_alloc pcpu_alloc_noprof alloc_percpu* alloc_reserved_percpu",
	[FILLS_ALLOCATOR] = "alloc_slab_page allocate_slab new_slab slab_alloc refill_objects*"
			    " pcpu_alloc_pages pcpu_populate_chunk",
	[FILLS_PAGE_CACHE] = "filemap_* page_cache_* pagecache_get_page do_read_cache_folio"
			     " shmem_alloc_*folio shmem_get_folio*",
	[FILLS_PROCESS] = "handle_mm_fault vma_alloc_* copy_page_range khugepaged"
			  " alloc_migration_target *read_swap_cache_async",
};

struct known_roles {
	struct op_frame key;
	unsigned int roles;
};

struct known_cache {
	const char *key;
	bool is_looked_up;
	bool is_reclaimable;
};

void op_allocators_deinit(struct op_allocators *allocators)
{
	op_table_clear(&allocators->roles);
	op_table_clear(&allocators->caches);
}

static unsigned int look_up_roles(struct op_frame frame)
{
	char spare[OP_STAND_IN_SIZE];
	struct op_symbol_row symbol;
	unsigned int roles = 0;

	if (frame.image->row.kind == OP_IMAGE_MODULE)
		return !strcmp(frame.image->row.path, "oprofile") << PROBES;
	if (frame.image->row.kind != OP_IMAGE_KERNEL ||
	    !op_image_find_symbol(frame.image, frame.address, spare, &symbol))
		return 0;
	for (int role = 0; role < LOOKED_UP; role++)
		roles |= op_function_fits(symbol.name, patterns[role]) << role;
	return roles;
}

/* Returns a bit for each role. */
static unsigned int roles_of(struct op_allocators *allocators, struct op_frame frame)
{
	struct known_roles *known = op_image_kind_is_kernel(frame.image->row.kind) ?
		op_table_get(&allocators->roles, &frame) :
		NULL;

	if (known && !known->roles)
		known->roles = look_up_roles(frame) | 1 << LOOKED_UP;
	return known ? known->roles : look_up_roles(frame);
}

/* A cache that has gone already counts as one that the kernel could not have shrunk. */
static bool is_reclaimable(struct op_allocators *allocators, const char *name)
{
	struct known_cache *cache = name ? op_table_get(&allocators->caches, &name) : NULL;
	char path[PATH_MAX], value[8];

	if (cache && !cache->is_looked_up) {
		snprintf(path, sizeof(path), "/sys/kernel/slab/%s/reclaim_account", name);
		cache->is_looked_up = true;
		cache->is_reclaimable =
			op_read_line(path, value, sizeof(value)) > 0 && value[0] == '1';
	}
	return cache && cache->is_reclaimable;
}

struct walk {
	struct op_allocators *allocators;
	const struct op_frame *frames;
	u32 count;
	u32 at;
	u32 nr_areas; /* that the passed frames were making */
};

static unsigned int next_roles(const struct walk *walk)
{
	return walk->at < walk->count ? roles_of(walk->allocators, walk->frames[walk->at]) : 0;
}

/* Goes out through the frames that have one of the @roles, and returns all that those have. */
static unsigned int pass(struct walk *walk, unsigned int roles)
{
	unsigned int passed = 0;

	for (; next_roles(walk) & roles; walk->at++) {
		passed |= next_roles(walk);
		walk->nr_areas += !!(next_roles(walk) & 1 << MAKES_AREA);
	}
	return passed;
}

/* A fault can fill the page cache, and a write to a file can fault. The inner one decides. */
static enum op_memory_kind kind_of_movable_pages(struct walk walk, unsigned int passed)
{
	for (; walk.at < walk.count && !(passed & 1 << FILLS_PROCESS); walk.at++) {
		if (next_roles(&walk) & 1 << FILLS_PAGE_CACHE)
			return OP_MEMORY_PAGE_CACHE;
		passed |= next_roles(&walk);
	}
	return passed & 1 << FILLS_PROCESS ? OP_MEMORY_USER : OP_MEMORY_PAGES;
}

static enum op_memory_kind kind_of_pages(struct walk *walk, bool are_movable)
{
	unsigned int passed = pass(walk, 1 << GIVES_PAGES), next = next_roles(walk);

	pass(walk, 1 << GIVES_OBJECTS | 1 << KEEPS_POOL | 1 << GIVES_AREAS);
	/* A large area keeps the list of its pages in another area. */
	if ((next & 1 << FILLS_ALLOCATOR) || walk->nr_areas > 1)
		return OP_NR_MEMORY_KINDS;
	if (next & 1 << GIVES_OBJECTS)
		return OP_MEMORY_SLAB;
	if (next & 1 << GIVES_AREAS)
		return OP_MEMORY_VMALLOC;
	if ((passed | next) & 1 << FILLS_PAGE_CACHE)
		return OP_MEMORY_PAGE_CACHE;
	return are_movable ? kind_of_movable_pages(*walk, passed) : OP_MEMORY_PAGES;
}

/* What vmalloc() notes about an area can be freed late, and would look like a leak. */
static enum op_memory_kind kind_of_object(struct walk *walk, const char *cache)
{
	pass(walk, 1 << GIVES_OBJECTS | 1 << KEEPS_POOL | 1 << DESCRIBES_AREA);
	if (next_roles(walk) & (1 << GIVES_AREAS | 1 << LISTS_AREAS))
		return OP_NR_MEMORY_KINDS;
	return is_reclaimable(walk->allocators, cache) ? OP_MEMORY_RECLAIMABLE : OP_MEMORY_SLAB;
}

struct op_memory_class op_allocators_classify(struct op_allocators *allocators,
					      struct op_strings *strings,
					      const struct op_allocation_record *record,
					      const struct op_frame *frames, u32 count)
{
	struct walk walk = { allocators, frames, count, 0, 0 };
	struct op_memory_class class = { .kind = OP_MEMORY_PERCPU };

	if (!allocators->roles.key_size) {
		allocators->roles = OP_TABLE(struct known_roles);
		allocators->caches = OP_TABLE(struct known_cache);
	}
	pass(&walk, 1 << PROBES);
	if (record->allocator == OP_FROM_SLAB) {
		class.cache = op_strings_format(strings, "%.*s", (int)sizeof(record->cache),
						record->cache);
		class.kind = kind_of_object(&walk, class.cache);
	} else {
		if (record->allocator == OP_FROM_PERCPU)
			pass(&walk, 1 << GIVES_PERCPU);
		else
			class.kind =
				kind_of_pages(&walk, record->allocator == OP_FROM_MOVABLE_PAGES);
		class.cache = op_strings_add(
			strings,
			class.kind == OP_MEMORY_SLAB ?
				"kmalloc-large" :
				op_memory_kind_names[class.kind % OP_NR_MEMORY_KINDS]);
	}
	class.own_frames = walk.at;
	return class;
}
