/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the frames and samples of a part that the file has already, so that a session without
 * times grows only with what is new. It reads the file's rows once, and looks each up in the part.
 * That needs no index in the file, and no memory beyond the part's.
 */
#ifndef OP_LIBDB_MERGE_H
#define OP_LIBDB_MERGE_H

#include "libdb/frame_tree.h"
#include "libdb/statements.h"

/* For each frame and sample of a part, the ID of its row in the file, or 0. */
struct op_row_ids {
	u32 *frames;
	u32 *samples;
};

/*
 * The part is the session of @tree. Fills in the IDs of its rows that the file has, and adds the
 * counts of those samples there.
 */
void op_db_merge(struct op_sql *sql, const struct op_frame_tree *tree,
		 const struct op_row_ids *ids);

#endif
