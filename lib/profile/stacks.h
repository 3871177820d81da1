/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes to the stacks of a selection. */
#ifndef OP_PROFILE_STACKS_H
#define OP_PROFILE_STACKS_H

#include "lib/profile/profile.h"

/* Gives each inlined function a frame of its own. */
struct op_error *op_stacks_expand_inlines(struct op_profile *profile);
/* Moves samples out of lock and unlock routines, to the code that called them. */
struct op_error *op_stacks_fold_locks(struct op_profile *profile);
/*
 * Fails, and names the cure, unless the samples have stacks. @what is the option that needs them.
 */
struct op_error *op_stacks_require(const struct op_profile *profile, const char *what);
/* The last step of selecting. Adds up the user stacks of the selection, and the cut ones. */
struct op_error *op_stacks_count_cuts(struct op_profile *profile);

#endif
