/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lists of --include-symbols and --exclude-symbols. */
#ifndef OP_PROFILE_FUNCTION_LIST_H
#define OP_PROFILE_FUNCTION_LIST_H

#include "lib/profile/profile.h"

/*
 * Returns a flag for each function, which says whether @list has it; or NULL without memory. The
 * caller frees it. Commas part the items, unless they are within a C++ name. An item is a name or,
 * if no function has just that name, a glob or a name without its parameters.
 */
bool *op_function_list_match(const struct op_profile *profile, const char *list);

#endif
