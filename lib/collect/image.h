/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images that a recorder has met. One may be sampled before anything is known about it. */
#ifndef OP_COLLECT_IMAGE_H
#define OP_COLLECT_IMAGE_H

#include "lib/symbols/elf_symbols.h"

struct op_image;

/* Fills in size, address and name for code whose table we do not hold. */
typedef bool op_image_namer(struct op_image *image, u64 address, struct op_symbol_row *ret);

struct op_stored_symbol {
	u64 address;
	u32 size;
	u32 id;
};

struct op_image {
	u32 number;
	u32 stored_as;
	/* Without an identity, the image has yet to be inspected, or could not be. */
	struct op_image_row row;
	struct op_segments *segments;
	struct op_symtab *symtab;
	op_image_namer *namer;
	void *namer_context;
	u64 namer_base;
	pid_t process; /* one that has this code, where no file does; 0 once it has been asked */
	bool borrows_symtab;
	bool changed; /* since it was last stored */
	bool copy_stored;
	void *copy; /* of its file, for the session */
	size_t copy_size;
	const char *problem; /* why its functions have no names */
	OP_ARRAY(struct op_stored_symbol) stored_symbols; /* by address */
};

/* A zeroed one is empty. */
struct op_images {
	OP_ARRAY(struct op_image *) all;
	struct op_strings strings;
	struct op_table anonymous;
	struct op_image *special[OP_NR_IMAGE_KINDS];
};

void op_images_deinit(struct op_images *images);

/* All that return an image return NULL without memory; those that return bool, false. */
struct op_image *op_image_create(struct op_images *images, enum op_image_kind kind,
				 const char *path);
/* The one image that stands for a cut stack, or for addresses that could not be placed. */
struct op_image *op_image_special(struct op_images *images, enum op_image_kind kind);
struct op_image *op_image_anonymous(struct op_images *images, u32 tgid);
struct op_image *op_image_vdso(struct op_images *images);
struct op_image *op_image_vdso32(struct op_images *images, u32 tgid);

/* An image is known by its build ID, else by @fallback. */
bool op_image_identify(struct op_images *images, struct op_image *image, const char *build_id,
		       const char *fallback);
/* Takes the contents of @symtab. Copies of one image share a table. */
bool op_image_set_symtab(struct op_images *images, struct op_image *image,
			 struct op_symtab *symtab);
void op_image_drop_symtab(struct op_image *image);
bool op_image_set_copy(struct op_image *image, const void *bytes, size_t size);
bool op_image_set_segments(struct op_image *image, const struct op_segments *segments);
bool op_image_find_symbol(struct op_image *image, u64 address, struct op_symbol_row *ret);

#endif
