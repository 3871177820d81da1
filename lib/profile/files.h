/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What only an image's files can tell. Each is looked for once, when it is first needed. */
#ifndef OP_PROFILE_FILES_H
#define OP_PROFILE_FILES_H

#include "lib/profile/profile.h"

/* Steps of loading. */
struct op_error *op_files_check_vmlinux(struct op_profile *profile);
struct op_error *op_files_name_sites(struct op_profile *profile);
void op_files_close(struct op_profile *profile);

/* Returns NULL if the image can have no file. */
struct op_binary *op_image_binary(struct op_profile *profile, u32 image, bool thorough);
/* Why the image has no @what, and what would supply it. Each image warns once. */
void op_image_warn_missing(struct op_profile *profile, u32 image, const char *what);
/* Finds @address, which lies in @function, in the image's files. */
struct op_binary *op_function_locate(struct op_profile *profile, u32 function, u64 address,
				     u64 *vma);
/* The address as objdump shows it; without the files, as the session has it. */
u64 op_function_shown_address(struct op_profile *profile, u32 function, u64 address);
/* These warn if there is no debug information. */
struct op_source op_site_source(struct op_profile *profile, struct op_site *site);
struct op_source op_function_source(struct op_profile *profile, u32 function);

#endif
