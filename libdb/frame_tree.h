/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives the frames of a session, so that stacks with one root share its frames.
 *
 * Where a new stack leaves the known ones, all its further frames are new, and are added in a row.
 * So most frames come right after their caller, and are found there. Only the others need a table.
 */
#ifndef OP_LIBDB_FRAME_TREE_H
#define OP_LIBDB_FRAME_TREE_H

#include "libdb/session.h"

/* A stack holds the sampled frame, its callers, and the mark of a cut. */
#define OP_MAX_STACK_FRAMES (OP_MAX_DEPTH + 2)
/* Other tools' stacks may be deeper. Reports follow a stack by recursion, which this bounds. */
#define OP_MAX_STORED_FRAMES 16384

struct op_frame_branch {
	struct op_frame_row key;
	u32 frame;
};

/* It knows only the frames that it has added, and nobody else may add any meanwhile. */
struct op_frame_tree {
	struct op_session *session;
	struct op_table branches;
};

static inline struct op_frame_tree op_frame_tree_of(struct op_session *session)
{
	return (struct op_frame_tree){ session, OP_TABLE(struct op_frame_branch) };
}

static inline void op_frame_tree_deinit(struct op_frame_tree *tree)
{
	op_table_clear(&tree->branches);
}

/* Whether @frame comes right after its caller. */
static _always_inline_ bool op_frame_follows(const struct op_session *session,
					     struct op_frame_row frame)
{
	const struct op_frame_row *next;

	if (frame.caller + 1UL >= session->frames.count)
		return false;
	next = &session->frames.items[frame.caller + 1];
	return next->caller == frame.caller && next->location == frame.location;
}

/* Returns the index of @frame, or OP_NONE if the tree lacks it. */
static _always_inline_ u32 op_frame_tree_find(const struct op_frame_tree *tree,
					      struct op_frame_row frame)
{
	struct op_frame_branch wanted = { .key = frame };
	const struct op_frame_branch *branch;

	if (op_frame_follows(tree->session, frame))
		return frame.caller + 1;
	branch = op_table_look_up(&tree->branches, &wanted);
	return branch ? branch->frame : OP_NONE;
}

/* Returns the index of the frame, which it adds if it is new. Returns OP_NONE without memory. */
static _always_inline_ u32 op_frame_tree_add(struct op_frame_tree *tree, u32 caller, u32 location)
{
	struct op_frame_branch *branch, wanted = { .key = { caller, location } };
	u32 next = (u32)tree->session->frames.count, known = tree->branches.count, number;

	if (op_frame_follows(tree->session, wanted.key))
		return caller + 1;
	if (caller + 1UL != next) {
		number = op_table_intern(&tree->branches, &wanted);
		if (number == OP_NONE)
			return number;
		branch = (struct op_frame_branch *)tree->branches.entries + number;
		if (number != known)
			return branch->frame;
		branch->frame = next;
	}
	return op_array_push(&tree->session->frames, wanted.key) ? next : OP_NONE;
}

#endif
