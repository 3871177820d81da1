/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds to a session file. Rows are named by IDs, which count from 1; 0 is "none".
 *
 * As with stdio, the first failure sticks: later calls do nothing, and op_db_commit() reports it.
 * After that the writer can only be destroyed.
 */
#ifndef OP_LIBDB_WRITER_H
#define OP_LIBDB_WRITER_H

#include "lib/base/dir.h"
#include "libdb/session.h"

#define OP_DB_FILE "profile.db"

struct op_db_writer;

struct op_frame_count {
	u32 frame;
	u64 samples;
};

/* Samples that differ only in their frame. */
struct op_recent_row {
	u32 task;
	u32 event;
	u32 cpu;
	u32 flags;
	u32 nr_counts;
	const struct op_frame_count *counts;
};

/* Opens or creates OP_DB_FILE in the folder @dir, which @shown names in messages. */
struct op_error *op_db_writer_create(int dir, const char *shown, const struct op_owner *owner,
				     struct op_db_writer **ret);
/* Leaves one compact file that can be read from a read-only folder. Destroy must follow. */
struct op_error *op_db_writer_finish(struct op_db_writer *writer);
void op_db_writer_destroy(struct op_db_writer *writer);

/* Whether the file had no session before. */
bool op_db_writer_is_first(const struct op_db_writer *writer);

/* For a snapshot, which nobody will add to. This is a transaction of its own. */
struct op_error *op_db_end_last_run(struct op_db_writer *writer);

void op_db_begin(struct op_db_writer *writer);
struct op_error *op_db_commit(struct op_db_writer *writer);

/* With an @id these replace that row; with 0 they add one. */
u32 op_db_put_run(struct op_db_writer *writer, u32 id, const struct op_run *run);
u32 op_db_put_event(struct op_db_writer *writer, u32 id, const struct op_event_row *event);
u32 op_db_put_image(struct op_db_writer *writer, u32 id, const struct op_image_row *image);

u32 op_db_find_image(struct op_db_writer *writer, const char *identity);
void op_db_add_segment(struct op_db_writer *writer, u32 image, const struct op_segment *segment);
void op_db_add_loss(struct op_db_writer *writer, const struct op_loss_row *loss);
void op_db_add_note(struct op_db_writer *writer, const char *text);
void op_db_add_sample(struct op_db_writer *writer, const struct op_sample_row *sample);
/* Readers count these rows too. op_db_settle() adds them all to the samples, and removes them. */
u32 op_db_put_recent(struct op_db_writer *writer, u32 id, const struct op_recent_row *recent);
void op_db_settle(struct op_db_writer *writer);
void op_db_add_arc(struct op_db_writer *writer, const struct op_sample_row *arc);
void op_db_add_file(struct op_db_writer *writer, const char *build_id, const void *bytes,
		    size_t size);

/* These return the row that is there already, if one is. */
u32 op_db_symbol(struct op_db_writer *writer, const struct op_symbol_row *symbol);
/* With @is_new, the caller knows that there is none. */
u32 op_db_location(struct op_db_writer *writer, const struct op_location_row *location,
		   bool is_new);
u32 op_db_task(struct op_db_writer *writer, const struct op_task_row *task);
/* Set *@is_new if the caller's row has only just been made; it then tells the same of this one. */
u32 op_db_frame(struct op_db_writer *writer, const struct op_frame_row *frame, bool *is_new);

/* Give names to the locations of @image, where @find returns a symbol's ID and not 0. */
void op_db_name_locations(struct op_db_writer *writer, u32 image,
			  u32 (*find)(void *context, u64 address), void *context);

#endif
