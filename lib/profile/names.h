/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One entry and one name for each image and function, however many rows the sessions have. */
#ifndef OP_PROFILE_NAMES_H
#define OP_PROFILE_NAMES_H

#include "lib/profile/profile.h"

/* Makes the images, functions, sites and frames of the session. Returns false without memory. */
bool op_names_merge(struct op_profile *profile);
/* Gives each function the name that reports show, once all are known. False without memory. */
bool op_names_finish(struct op_profile *profile);

/*
 * Returns the index of the function for @symbol, and adds it if it is new. Returns OP_NONE without
 * memory. The name must be from the session's strings.
 */
u32 op_names_function(struct op_profile *profile, const struct op_symbol_row *symbol, bool inlined);
/* Whether a user who says @name means @function. */
bool op_function_is_called(const struct op_function *function, const char *name);
/*
 * Sets *@ret to an array that says for each function whether it is called @name. The caller frees
 * it. Fails if none is, unless the query may be empty.
 */
struct op_error *op_functions_find(const struct op_profile *profile, const char *name, bool **ret);
/*
 * Returns the function's name for formats that have no place for the image. An unnamed function is
 * called "[image]". The profile owns the text.
 */
const char *op_function_label(struct op_profile *profile, const struct op_function *function);

#define OP_STACK_NUMBERS ((struct op_table){ .key_size = sizeof(u64), .entry_size = sizeof(u64) })

/*
 * Returns a number that is equal for frames whose stacks have the same functions, and OP_NONE for
 * no frame. @numbers starts as OP_STACK_NUMBERS.
 */
u32 op_stack_number(struct op_profile *profile, struct op_table *numbers, u32 frame);

#endif
