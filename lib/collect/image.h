/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images that a recorder has met. One may be sampled before anything is known about it. */
#ifndef OP_COLLECT_IMAGE_H
#define OP_COLLECT_IMAGE_H

#include "lib/collect/module_file.h"
#include "lib/symbols/stand_in.h"

struct op_image;

/*
 * Names the function at @address, for an image without a symbol table: fills in the size, address
 * and name of @ret. Returns false if no function is there.
 */
typedef bool op_image_namer(struct op_image *image, u64 address, struct op_symbol_row *ret);

struct op_image {
	u32 number; /* its index in op_images.all */
	/* Without an identity, the image has yet to be inspected, or could not be. */
	struct op_image_row row;
	struct op_segments *segments;
	struct op_symtab *symtab; /* may be shared with other images */
	op_image_namer *namer;
	void *namer_context;
	u64 namer_base;
	OP_ARRAY(struct op_symbol_row)
	known_names; /* by address; a slow namer may keep its answers here */
	/* For code without an ELF file: a process that has the code, or 0 if none need be asked. */
	pid_t process;
	pid_t asked_process; /* the last one that was asked */
	bool process_has_ended; /* as of the last time that it was asked */
	bool awaits_sandbox; /* a request to ask the process is in the queue */
	u64 map_size; /* of the JIT's map that the names are from */
	s64 next_early_ask; /* see op_inspector_ask_for_new_code() */
	s64 early_ask_interval;
	/* For a file: a process that has it mapped, where an offset plus @bias is an address. */
	pid_t mapped_by;
	u64 bias;
	/* Only for those who unwind copies of stacks. */
	struct op_unwind_table *unwind_table;
	bool awaits_unwind_table;
	bool awaits_inspection;
	bool changed; /* since the last write of the log */
	u32 holders; /* stacks that may yet be recorded again, and then need its names */
	struct op_module_file *module_file; /* or NULL if none is to be kept */
	const char *problem; /* why its functions have no names */

	/* For definitions.c. */
	u32 logged_as; /* its number in the log's segment plus one, or 0 */
	u32 version; /* of its names */
	bool is_in_session;
	bool is_due; /* the next write is to define it */
};

/* A zeroed one is empty. */
struct op_images {
	OP_ARRAY(struct op_image *) all;
	OP_ARRAY(struct op_module_file *) module_files;
	struct op_strings strings;
	struct op_table anonymous;
	struct op_image *special[OP_NR_IMAGE_KINDS];
};

void op_images_deinit(struct op_images *images);

/*
 * Adds an image, which @images owns, and copies @path. This and all the functions below that return
 * an image return NULL without memory.
 */
struct op_image *op_image_create(struct op_images *images, enum op_image_kind kind,
				 const char *path);
/* The one image that stands for a cut stack, or for addresses that could not be placed. */
struct op_image *op_image_special(struct op_images *images, enum op_image_kind kind);
/* The one image for all the code of the process @tgid that has no file. */
struct op_image *op_image_anonymous(struct op_images *images, u32 tgid);
/* Adds an image for the 64-bit vDSO, with its names. Each call adds one, so keep the result. */
struct op_image *op_image_vdso(struct op_images *images);
/* The one image for the 32-bit vDSO. A sandbox may later take its names from the process @tgid. */
struct op_image *op_image_vdso32(struct op_images *images, u32 tgid);

/*
 * Sets the identity of @image to @build_id or, if that is empty, to @fallback. Returns false
 * without memory.
 */
bool op_image_identify(struct op_images *images, struct op_image *image, const char *build_id,
		       const char *fallback);
/*
 * Gives @image its names, unless it has some, and leaves @symtab empty. Images with the same
 * identity share one table. Returns false without memory, and @symtab then stays the caller's.
 */
bool op_image_set_symtab(struct op_images *images, struct op_image *image,
			 struct op_symtab *symtab);
/* Lets go of the image's symbol table, which is freed when no other image shares it. */
void op_image_drop_symtab(struct op_image *image);
/* Does that to save memory, unless a stack holds the image. */
static inline void op_image_retire_symtab(struct op_image *image)
{
	if (!image->holders)
		op_image_drop_symtab(image);
}

/* Copies @segments. Returns false without memory. */
bool op_image_set_segments(struct op_image *image, const struct op_segments *segments);
/*
 * Fills in the address, size and name of the function at @address, or returns false. Use the name
 * at once, as it may be in @spare, or in memory that a namer reuses.
 */
bool op_image_find_symbol(struct op_image *image, u64 address, char spare[OP_STAND_IN_SIZE],
			  struct op_symbol_row *ret);

#endif
