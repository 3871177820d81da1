/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives the frames of a session, so that stacks with one root share its frames. */
#ifndef OP_LIBDB_FRAME_TREE_H
#define OP_LIBDB_FRAME_TREE_H

#include "libdb/session.h"

/* A stack holds the sampled frame, its callers, and the mark of a cut. */
#define OP_MAX_STACK_FRAMES (OP_MAX_DEPTH + 2)

struct op_known_frame {
	struct op_frame_row key;
};

/* It knows only the frames that it has added, and nobody else may add any meanwhile. */
struct op_frame_tree {
	struct op_session *session;
	struct op_table known;
	u32 first;
};

static inline struct op_frame_tree op_frame_tree_of(struct op_session *session)
{
	return (struct op_frame_tree){ session, OP_TABLE(struct op_known_frame),
				       (u32)session->frames.count };
}

static inline void op_frame_tree_deinit(struct op_frame_tree *tree)
{
	op_table_clear(&tree->known);
}

/* Returns the index of the frame, which it adds if it is new. Returns OP_NONE without memory. */
static _always_inline_ u32 op_frame_tree_add(struct op_frame_tree *tree, u32 caller, u32 location)
{
	struct op_known_frame wanted = { { caller, location } };
	u32 known = tree->known.count, number = op_table_intern(&tree->known, &wanted);

	if (number == OP_NONE ||
	    (number == known && !op_array_push(&tree->session->frames, wanted.key)))
		return OP_NONE;
	return tree->first + number;
}

#endif
