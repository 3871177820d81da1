/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns a log into the rows of a session in memory. Everything that was recorded or imported comes
 * this way: to be stored, or straight to a report. It trusts nothing in the log.
 *
 * Names may come after their samples, so the builder goes through each segment twice: first for
 * what it defines, and then to count its samples.
 */
#ifndef OP_LIBDB_BUILDER_H
#define OP_LIBDB_BUILDER_H

#include "libdb/builder_state.h"
#include "libdb/log_reader.h"

/*
 * The rows of @session from @first on are those that the log has given before, and are found again.
 * Frames and samples are not, so new ones may repeat them. Deinit must follow in any case, and
 * after an error @session is good only for op_session_deinit().
 */
void op_builder_init(struct op_builder *builder, struct op_session *session,
		     const struct op_session_mark *first, const char *shown);
void op_builder_deinit(struct op_builder *builder);

/* Is called after each write, when the session has all of the log up to @position. */
typedef struct op_error *op_builder_pause(void *context, const struct op_log_position *position);

/* Adds what @log has beyond *@position, and moves that on. @pause may be NULL. */
struct op_error *op_builder_add_log(struct op_builder *builder, const struct op_log *log,
				    struct op_log_position *position, op_builder_pause *pause,
				    void *context);
/* Adds a log that is in memory, and has only one write. ->damage and ->no_memory say how that went.
 */
void op_builder_add_write(struct op_builder *builder, const struct op_log_write *write);

/* About how much memory the frames, samples and times take. */
size_t op_builder_bytes(const struct op_builder *builder);
/*
 * Frees the tables by which samples are found. Until op_builder_next_part(), the caller
 * may take those rows, and the times, stalls and files, out of the session.
 */
void op_builder_end_part(struct op_builder *builder);
void op_builder_next_part(struct op_builder *builder);

#endif
