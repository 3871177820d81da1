/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_MEMORY_H
#define OP_RENDER_MEMORY_H

#include "lib/render/view.h"

/*
 * Prints the tables of the selected memory, with at most @limit rows of the kernel's own. *@top
 * gets the function that has the most live memory, or NULL.
 */
struct op_error *op_memory_print(struct op_profile *profile, const struct op_view *view,
				 size_t limit, const char **top);

#endif
