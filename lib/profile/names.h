/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One entry and one name for each image and function, however many rows the sessions have. */
#ifndef OP_PROFILE_NAMES_H
#define OP_PROFILE_NAMES_H

#include "lib/profile/profile.h"

/* The two steps of loading. They return false without memory. */
bool op_names_merge(struct op_profile *profile);
bool op_names_finish(struct op_profile *profile);

/* Returns OP_NONE without memory. The name must be from the session's strings. */
u32 op_names_function(struct op_profile *profile, const struct op_symbol_row *symbol, bool inlined);
/* Whether a user who says @name means @function. */
bool op_function_is_called(const struct op_function *function, const char *name);
/* Gives a flag for each function, or an error if none has that name. The caller frees it. */
struct op_error *op_functions_find(const struct op_profile *profile, const char *name, bool **ret);
/* For formats without a place for the image: an unnamed function is called "[image]". */
const char *op_function_label(struct op_profile *profile, const struct op_function *function);

#endif
