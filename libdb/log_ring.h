/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A log that keeps only its newest segments. While ->holds_back is set, new segments are kept in
 * memory, and nothing on the disk changes.
 */
#ifndef OP_LIBDB_LOG_RING_H
#define OP_LIBDB_LOG_RING_H

#include "libdb/log_writer.h"

/* Drops the segments that ended before @time, which is one of op_now(). */
void op_log_ring_drop(struct op_log_writer *writer, s64 time);
/* Brings the disk up to date, and clears ->holds_back. */
struct op_error *op_log_ring_spill(struct op_log_writer *writer);
/*
 * Makes the empty @folder a session with the segments that have ended. It gets links to them where
 * the file system allows.
 */
struct op_error *op_log_ring_share(const struct op_log_writer *writer,
				   const struct op_session_folder *folder);

#endif
