/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_TREES_H
#define OP_RENDER_TREES_H

#include "lib/profile/tree.h"
#include "lib/render/view.h"

/* Prints the tree of one event's samples, without a title. @chosen is as in struct op_tree. */
struct op_error *op_tree_print(struct op_profile *profile, const struct op_view *view,
			       const struct op_column *event, enum op_tree_shape shape,
			       const bool *chosen);

#endif
