// SPDX-License-Identifier: GPL-2.0-or-later
/* The functions get an image of their own, in which each has a place that is never used again. */
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/perf/jit_code.h"
#include "lib/symbols/jit_map.h"

#define PAGE_BITS 12
/* This bounds the work for an address in a page whose other bytes are reused all the time. */
#define MAX_LOOKS 4096
/* A dump could claim any number of large functions. */
#define MAX_PLACES (1 << 24)

struct page {
	u64 key;
	OP_ARRAY(struct place { u32 function; }) places; /* of all that have been in it, in order */
};

struct op_jit_code {
	struct op_images *images;
	const struct op_machine *machine;
	const char *path;
	u32 pid;
	struct op_jit_dump dump;
	struct op_table pages;
	size_t nr_places;
	/* For each function, the name to show in place of its own, or NULL. */
	OP_ARRAY(const char *) doubts;
	struct op_image *image; /* or NULL */
	u64 read_at;
	u64 newest_sample;
	u64 known; /* the number of functions up to the time of the last seek */
};

static const struct op_symbol *function_of(const struct op_jit_code *jit, u64 number)
{
	return &jit->dump.functions.symbols.items[number];
}

static const char *name_of(const struct op_jit_code *jit, u64 number)
{
	return op_symbol_name(&jit->dump.functions, function_of(jit, number));
}

/* Returns the last one before the function @limit that overlaps the bytes in @page, or OP_NONE. */
static u32 last_in(const struct op_jit_code *jit, const struct page *page, u64 limit, u64 start,
		   u64 end)
{
	size_t rank = page && limit ? op_array_rank(&page->places, function, limit - 1) : 0;

	for (size_t looks = 0; rank-- && looks < MAX_LOOKS; looks++) {
		const struct op_symbol *function =
			function_of(jit, page->places.items[rank].function);

		if (function->address < end && start < function->address + function->size)
			return page->places.items[rank].function;
	}
	return OP_NONE;
}

/* A JIT may write a record long after its time. Samples have then gone to the function before it.
 */
static void doubt_predecessor(struct op_jit_code *jit, const struct page *page, u32 number)
{
	const struct op_symbol *function = function_of(jit, number);
	u32 old = last_in(jit, page, number, function->address, function->address + function->size);

	if (old == OP_NONE || !strcmp(name_of(jit, old), name_of(jit, number)))
		return;
	jit->doubts.items[old] = op_strings_format(&jit->images->strings, "[ambiguous: %s or %s]",
						   name_of(jit, old), name_of(jit, number));
	jit->image->changed = true;
}

static bool index_function(struct op_jit_code *jit, u32 number)
{
	const struct op_symbol *function = function_of(jit, number);

	for (u64 at = function->address >> PAGE_BITS;
	     at <= (function->address + function->size - 1) >> PAGE_BITS; at++) {
		struct page *page =
			jit->nr_places++ < MAX_PLACES ? op_table_get(&jit->pages, &at) : NULL;

		if (!page || !op_array_push(&page->places, (struct place){ number }))
			return false;
		if (jit->image && jit->dump.times.items[number].ns < jit->newest_sample)
			doubt_predecessor(jit, page, number);
	}
	return op_array_push(&jit->doubts, NULL);
}

static void read_more(struct op_jit_code *jit)
{
	_cleanup_fclose_ FILE *file = fdopen(op_open_regular(jit->path), "r");

	jit->read_at = jit->machine->is_this_one ? (u64)op_now() : UINT64_MAX;
	if (file)
		op_jit_dump_read(&jit->dump, file);
	while (jit->doubts.count < jit->dump.times.count && jit->nr_places < MAX_PLACES &&
	       index_function(jit, (u32)jit->doubts.count))
		;
}

u64 op_jit_code_seek(struct op_jit_code *jit, u64 time)
{
	if (time >= jit->read_at)
		read_more(jit);
	jit->newest_sample = MAX(jit->newest_sample, time);
	jit->known = op_array_rank(&jit->dump.times, ns, time);
	if (!jit->dump.has_monotonic_times || !jit->machine->has_monotonic_times ||
	    jit->known > jit->doubts.count)
		jit->known = 0;
	return jit->known;
}

/* This is an op_image_namer. */
static bool name_function(struct op_image *image, u64 address, struct op_symbol_row *ret)
{
	const struct op_jit_code *jit = image->namer_context;
	u64 number = address >> OP_JIT_CODE_SIZE_BITS;

	ret->address = number << OP_JIT_CODE_SIZE_BITS;
	ret->size = function_of(jit, number)->size;
	ret->name = jit->doubts.items[number] ?: name_of(jit, number);
	return true;
}

/* With the same identity, reports take it for a part of the process's anonymous memory. */
static struct op_image *create_image(struct op_jit_code *jit)
{
	const struct op_image *anonymous = op_image_anonymous(jit->images, jit->pid);
	struct op_image *image = anonymous ?
		op_image_create(jit->images, OP_IMAGE_ANONYMOUS, anonymous->row.path) :
		NULL;

	if (!image)
		return NULL;
	image->row.identity = anonymous->row.identity;
	image->namer = name_function;
	image->namer_context = jit;
	return image;
}

bool op_jit_code_find(struct op_jit_code *jit, u64 address, struct op_frame *ret)
{
	u32 number = last_in(jit, op_table_find(&jit->pages, &(u64){ address >> PAGE_BITS }),
			     jit->known, address, address + 1);

	if (number == OP_NONE)
		return false;
	jit->image = jit->image ?: create_image(jit);
	*ret = (struct op_frame){ jit->image,
				  ((u64)number << OP_JIT_CODE_SIZE_BITS) + address -
					  function_of(jit, number)->address };
	return true;
}

void op_jit_code_finish(struct op_jit_code *jit)
{
	_cleanup_(op_symtab_deinit) struct op_symtab entries = {}, symtab = {};
	struct op_image *anonymous = op_image_anonymous(jit->images, jit->pid);

	read_more(jit);
	for (size_t i = 0; i < jit->dump.times.count; i++) {
		if (!op_symtab_add(&entries, function_of(jit, i)->address,
				   function_of(jit, i)->size, name_of(jit, i), 0))
			return;
	}
	if (anonymous && entries.symbols.count && op_jit_names_merge(&symtab, &entries))
		op_image_set_symtab(jit->images, anonymous, &symtab);
}

struct op_jit_code *op_jit_code_create(struct op_images *images, const struct op_machine *machine,
				       u32 pid, const char *path)
{
	struct op_jit_code *jit = malloc(sizeof(*jit));

	if (jit)
		*jit = (struct op_jit_code){ .images = images,
					     .machine = machine,
					     .path = path,
					     .pid = pid,
					     .pages = OP_TABLE(struct page) };
	return jit;
}

void op_jit_code_destroy(struct op_jit_code *jit)
{
	if (!jit)
		return;
	if (jit->image)
		jit->image->namer = NULL;
	for (u32 i = 0; i < jit->pages.count; i++)
		free(((struct page *)op_table_at(&jit->pages, i))->places.items);
	op_table_clear(&jit->pages);
	op_jit_dump_deinit(&jit->dump);
	free(jit->doubts.items);
	free(jit);
}
