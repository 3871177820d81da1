/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the rows of a session in memory to its file. Nothing else adds any. */
#ifndef OP_LIBDB_WRITER_H
#define OP_LIBDB_WRITER_H

#include "libdb/frame_tree.h"
#include "libdb/statements.h"

/*
 * Call it in a transaction. The frames, samples, calls, times, stalls and files of @part are added
 * to those of the file. Its other tables must begin with all the file's rows, which they replace.
 * With @tree, which has made the part's frames, the frames and samples that the file has already
 * are not added again.
 */
void op_db_write(struct op_sql *sql, const struct op_session *part,
		 const struct op_frame_tree *tree);

#endif
