// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/image.h"

struct anonymous_entry {
	u64 key;
	struct op_image *image;
};

/* What an image's symtab points to. */
struct shared_symtab {
	struct op_symtab symtab;
	size_t users;
};

void op_image_drop_symtab(struct op_image *image)
{
	struct shared_symtab *shared = (struct shared_symtab *)image->symtab;

	if (shared && !--shared->users) {
		op_symtab_deinit(&shared->symtab);
		free(shared);
	}
	image->symtab = NULL;
	op_array_clear(&image->known_names);
}

void op_images_deinit(struct op_images *images)
{
	op_array_for_each(image, &images->all) {
		op_image_drop_symtab(*image);
		free((*image)->segments);
		free((*image)->unwind_table);
		free(*image);
	}
	op_array_for_each(file, &images->module_files) {
		op_module_file_release(*file);
		free(*file);
	}
	free(images->module_files.items);
	free(images->all.items);
	op_table_clear(&images->anonymous);
	op_strings_deinit(&images->strings);
	*images = (struct op_images){};
}

struct op_image *op_image_create(struct op_images *images, enum op_image_kind kind,
				 const char *path)
{
	struct op_image *image = calloc(1, sizeof(*image));

	if (!image)
		return NULL;
	image->number = (u32)images->all.count;
	image->row.kind = kind;
	image->row.path = path ? op_strings_add(&images->strings, path) : NULL;
	if (image->row.path && op_array_push(&images->all, image))
		return image;
	free(image);
	return NULL;
}

static struct op_image *create_by_name(struct op_images *images, enum op_image_kind kind,
				       const char *name)
{
	struct op_image *image = op_image_create(images, kind, name);

	if (image)
		image->row.identity = image->row.path;
	return image;
}

struct op_image *op_image_special(struct op_images *images, enum op_image_kind kind)
{
	static const char *const names[OP_NR_IMAGE_KINDS] = {
		[OP_IMAGE_KERNEL_DYNAMIC] = "[unknown-kernel]",
		[OP_IMAGE_VDSO] = "[vdso32]",
		[OP_IMAGE_UNKNOWN] = "[unknown]",
		[OP_IMAGE_CUT] = "[cut]",
	};

	if (!images->special[kind])
		images->special[kind] = create_by_name(images, kind, names[kind]);
	return images->special[kind];
}

struct op_image *op_image_anonymous(struct op_images *images, u32 tgid)
{
	struct anonymous_entry *entry;
	u64 key = tgid;

	if (!images->anonymous.entry_size)
		images->anonymous = OP_TABLE(struct anonymous_entry);
	entry = op_table_get(&images->anonymous, &key);
	if (!entry)
		return NULL;
	if (!entry->image) {
		/* In another run, the number is another process's. */
		const char *identity =
			op_strings_format(&images->strings, "anon-%u-%" PRId64, tgid, op_now());

		entry->image = op_image_create(
			images, OP_IMAGE_ANONYMOUS,
			op_strings_format(&images->strings, "anon (tgid:%u)", tgid));
		if (!entry->image)
			return NULL;
		entry->image->row.identity = identity;
	}
	entry->image->process = (pid_t)tgid;
	return entry->image;
}

struct op_image *op_image_vdso32(struct op_images *images, u32 tgid)
{
	struct op_image *image = op_image_special(images, OP_IMAGE_VDSO);

	if (image)
		image->process = (pid_t)tgid;
	return image;
}

/* Every 64-bit process has the same vDSO as this one. */
struct op_image *op_image_vdso(struct op_images *images)
{
	struct op_image *image = create_by_name(images, OP_IMAGE_VDSO, "[vdso]");
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	_cleanup_free_ void *copy = NULL;
	_cleanup_elf_ struct op_elf file = {};
	struct op_segments segments;

	if (!image || !op_elf_open_vdso(&file, &copy))
		return image;
	op_segments_read(&segments, &file);
	op_error_destroy(op_elf_add_symbols(&symtab, &file, &segments));
	op_symtab_sort(&symtab);
	if (op_stand_ins_add(&symtab, &file, &segments) &&
	    op_image_identify(images, image, file.build_id.hex, image->row.path) &&
	    op_image_set_segments(image, &segments) && op_image_set_symtab(images, image, &symtab))
		return image;
	return NULL;
}

bool op_image_identify(struct op_images *images, struct op_image *image, const char *build_id,
		       const char *fallback)
{
	image->row.build_id = op_strings_add(&images->strings, build_id);
	image->row.identity = op_strings_add(&images->strings, build_id[0] ? build_id : fallback);
	image->changed = true;
	return image->row.build_id && image->row.identity;
}

bool op_image_set_symtab(struct op_images *images, struct op_image *image, struct op_symtab *symtab)
{
	struct shared_symtab *shared;

	if (image->symtab) {
		op_symtab_deinit(symtab);
		return true;
	}
	image->changed = true;
	op_array_for_each(other, &images->all) {
		if ((*other)->symtab && (*other)->row.identity == image->row.identity &&
		    (*other)->symtab->symbols.count >= symtab->symbols.count) {
			image->symtab = (*other)->symtab;
			((struct shared_symtab *)image->symtab)->users++;
			op_symtab_deinit(symtab);
			return true;
		}
	}
	shared = malloc(sizeof(*shared));
	if (!shared)
		return false;
	*shared = (struct shared_symtab){ *symtab, 1 };
	image->symtab = &shared->symtab;
	*symtab = (struct op_symtab){};
	return true;
}

bool op_image_set_segments(struct op_image *image, const struct op_segments *segments)
{
	free(image->segments);
	image->segments = malloc(sizeof(*segments));
	if (image->segments)
		*image->segments = *segments;
	return image->segments;
}

bool op_image_find_symbol(struct op_image *image, u64 address, char spare[OP_STAND_IN_SIZE],
			  struct op_symbol_row *ret)
{
	const struct op_symbol *symbol;
	u64 start;

	/* The namer may learn that the code has gone, and give the image a table instead. */
	if (!image->symtab && image->namer && image->namer(image, address, ret))
		return true;
	symbol = image->symtab ? op_symtab_find(image->symtab, address) : NULL;
	if (!symbol)
		return false;
	ret->address = symbol->address;
	ret->size = symbol->size;
	ret->name = op_symbol_name(image->symtab, symbol);
	if (ret->name[0])
		return true;
	if (!image->segments || !op_segments_to_address(image->segments, symbol->address, &start))
		return false;
	ret->name = op_stand_in_name(spare, image->row.path, start);
	return true;
}
