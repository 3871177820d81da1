/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table "recent" of formats 2 and 3, where a recorder that was killed has left its last stacks
 * and samples. Each row is a page: a JSON array of arrays of numbers, which are numbered from the
 * column "first" on. A reference of 0 means none. By the row's "kind", each array holds:
 *
 * piece   locations, innermost first
 * stack   pieces, innermost first
 * sample  stack, task, event, CPU + 1, flags; with a detail, also state, object, and the cause's
 *         task, flags and stack. An empty one is a gap. Its number is the sample's ID.
 * count   the count of that sample; with a detail, also the weight and the longest
 */
#ifndef OP_LIBDB_RECENT_H
#define OP_LIBDB_RECENT_H

#include "libdb/frame_tree.h"
#include "libdb/schema.h"

/* How many numbers a page has for a sample and for its count, without and with a detail. */
#define OP_RECENT_SAMPLE_FIELDS 5
#define OP_RECENT_DETAILED_SAMPLE_FIELDS 10
#define OP_RECENT_DETAILED_COUNT_FIELDS 3

/* A piece, as a part of piece_locations, or a stack, as a part of stack_pieces. */
struct op_recent_list {
	size_t start;
	u32 length;
	u32 frame; /* of a stack: the ID of its innermost one, once that has been made */
};

/* Its references are IDs, except for the CPU. In place of frames it has numbers of stacks. */
struct op_recent_sample {
	u32 id;
	bool has_detail;
	struct op_sample_row row;
	struct op_detail_row detail;
};

/* A zeroed one is empty. */
struct op_recent {
	OP_ARRAY(u32) piece_locations; /* IDs; in each list here, the outermost comes first */
	OP_ARRAY(struct op_recent_list) pieces;
	OP_ARRAY(u32) stack_pieces; /* indexes */
	OP_ARRAY(struct op_recent_list) stacks;
	OP_ARRAY(struct op_recent_sample) samples; /* by ID, and with the gaps of the pages */
};

/*
 * Reads all pages into @recent, which must be empty. This checks the references to stacks, and
 * leaves all other references to the caller. Deinit must follow in any case.
 */
struct op_error *op_recent_read(struct op_recent *recent, sqlite3 *db, const char *shown);
void op_recent_deinit(struct op_recent *recent);

#endif
