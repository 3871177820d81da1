/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stacks merged into a tree of names. */
#ifndef OP_PROFILE_TREE_H
#define OP_PROFILE_TREE_H

#include "lib/profile/profile.h"

enum op_tree_shape {
	OP_TREE_CALLERS, /* from the chosen functions outwards */
	OP_TREE_CALLEES, /* from the chosen functions inwards */
	OP_TREE_FLAME, /* from the command inwards. An event or a lock may come before it. */
};

struct op_node {
	struct {
		const char *label; /* of a node that is no function */
		u32 parent;
		u32 function; /* or OP_NONE */
	} key;
	u64 total;
	u64 self; /* samples whose path ends here */
	u64 irqs_off;
	u32 first_child; /* 0 ends both lists, as the root is nobody's child */
	u32 next_sibling;
};

struct op_tree {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	enum op_tree_shape shape;
	const bool *chosen; /* by function; or NULL, for whole stacks */
	u32 event; /* the class to count, unless the shape is OP_TREE_FLAME */

	struct op_table nodes;
};

#define _cleanup_tree_ _cleanup_(op_tree_deinit)

/*
 * Builds the tree from the profile's selection. The root is the node 0. Children are in the order
 * of their names in a flame, else of their samples. Deinit must follow in any case.
 */
struct op_error *op_tree_fill(struct op_tree *tree);
void op_tree_deinit(struct op_tree *tree);
/* Returns the name to show for @node, which lasts as long as the profile. */
const char *op_node_name(const struct op_tree *tree, const struct op_node *node);

static inline struct op_node *op_tree_node(const struct op_tree *tree, u32 number)
{
	return op_table_at(&tree->nodes, number);
}

#define op_for_each_child(child, tree, node)         \
	for (u32 child = (node)->first_child; child; \
	     (child) = op_tree_node(tree, child)->next_sibling)

#endif
