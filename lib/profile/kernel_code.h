/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel functions whose code the sessions have kept. */
#ifndef OP_PROFILE_KERNEL_CODE_H
#define OP_PROFILE_KERNEL_CODE_H

#include "lib/profile/profile.h"
#include "lib/symbols/kept_code.h"

/* A zeroed one has yet to be read. */
struct op_kernel_code {
	OP_ARRAY(struct op_bytes) lists;
	struct op_table functions;
	bool is_read;
};

void op_kernel_code_deinit(struct op_kernel_code *code);
/* Adds the bundles of all the profile's sessions to the files of @to. False without memory. */
bool op_kernel_code_copy(const struct op_profile *profile, struct op_session *to);
/* Returns the code of one of the profile's functions, or NULL. It lasts until deinit. */
const struct op_kept_function *op_kernel_code_find(struct op_kernel_code *code,
						   struct op_profile *profile, u32 function);

#endif
