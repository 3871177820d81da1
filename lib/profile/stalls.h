/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session's stalls, each described by the selected samples that fell in it. */
#ifndef OP_PROFILE_STALLS_H
#define OP_PROFILE_STALLS_H

#include "lib/profile/profile.h"

struct op_stall {
	const struct op_stall_row *row;
	s64 start; /* on the profile's timeline */
	u32 task;
	u32 frame; /* the innermost one that nearly all of its samples share */
	s64 period; /* at which stalls like it come, or 0 */
};

typedef OP_ARRAY(struct op_stall) op_stalls;

/* Whether any run has looked for stalls. */
bool op_stalls_are_recorded(const struct op_profile *profile);
/*
 * Fills the empty @ret, longest first, and leaves out stalls without a selected sample. The profile
 * must have been loaded with times. The caller frees the items in any case.
 */
struct op_error *op_stalls_find(struct op_profile *profile, op_stalls *ret);

#endif
