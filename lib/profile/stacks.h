/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes to the stacks of a profile. */
#ifndef OP_PROFILE_STACKS_H
#define OP_PROFILE_STACKS_H

#include "lib/profile/profile.h"

/* A flag for each site that a selected sample or call refers to. NULL without memory. */
bool *op_stacks_used_sites(const struct op_profile *profile);
/* Gives each inlined function a frame of its own. */
struct op_error *op_stacks_expand_inlines(struct op_profile *profile);
bool op_is_lock_routine(const char *name);
/* Moves samples out of lock and unlock routines, to the code that called them. */
struct op_error *op_stacks_fold_locks(struct op_profile *profile);
/* An error that names the cure, unless the samples have stacks. @what needs them. */
struct op_error *op_stacks_require(const struct op_profile *profile, const char *what);

#endif
