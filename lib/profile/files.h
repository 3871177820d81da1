/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What only an image's files can tell. Each is looked for once, when it is first needed. */
#ifndef OP_PROFILE_FILES_H
#define OP_PROFILE_FILES_H

#include "lib/profile/profile.h"

/* A step of loading. Fails if --vmlinux names a file that is not the profiled kernel. */
struct op_error *op_files_check_vmlinux(struct op_profile *profile);
/* Closes the binaries of all images. */
void op_files_close(struct op_profile *profile);

/* Whether @image is from a session of the original OProfile. */
bool op_image_is_legacy(const struct op_profile_image *image);
/*
 * Returns the files of @image, which the profile owns, or NULL if the image can have none or they
 * are withheld. The first @thorough call searches again, which makes earlier pointers stale.
 */
struct op_binary *op_image_binary(struct op_profile *profile, u32 image, bool thorough);
#define OP_MACHINE_CODE "machine code"
/* Warns that the image has no @what, and says what would supply it. Each image warns once. */
void op_image_warn_missing(struct op_profile *profile, u32 image, const char *what);
/* Warns of debug information that has been asked for, and has a form that could not be used. */
void op_files_warn_of_debug_trouble(struct op_profile *profile);
/*
 * Finds @address, which lies in @function, in the image's files. Returns the binary and sets *@vma,
 * or returns NULL.
 */
struct op_binary *op_function_locate(struct op_profile *profile, u32 function, u64 address,
				     u64 *vma);
/* The address as objdump shows it; without the files, as the session has it. */
u64 op_function_shown_address(struct op_profile *profile, u32 function, u64 address);
/*
 * These two return the source line of a site, and of a function's first instruction. They warn if
 * there is no debug information, and the position then has no file.
 */
struct op_source_position op_site_source(struct op_profile *profile, struct op_site *site);
struct op_source_position op_function_source(struct op_profile *profile, u32 function);

#endif
