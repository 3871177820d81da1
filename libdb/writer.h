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

struct op_db_writer;

/*
 * Opens or creates OP_DB_FILE in the folder @dir, which @shown names in messages, and gives the
 * file to @owner. This migrates an older format, and settles the recent rows of a recorder that
 * died. The writer locks the folder against other writers. The caller still closes @dir.
 */
struct op_error *op_db_writer_create(int dir, const char *shown, const struct op_owner *owner,
				     struct op_db_writer **ret);
/*
 * Copies what @original has committed into the folder @dir, and returns a writer for the copy. Each
 * row keeps its ID there, and recent rows stay recent.
 */
struct op_error *op_db_writer_clone(const struct op_db_writer *original, int dir, const char *shown,
				    struct op_db_writer **ret);
/*
 * Leaves one compact file that can be read from a read-only folder. Call it outside a transaction.
 * Only op_db_writer_destroy() may follow.
 */
struct op_error *op_db_writer_finish(struct op_db_writer *writer);
/* Discards what has not been committed. @writer may be NULL. */
void op_db_writer_destroy(struct op_db_writer *writer);

/* Whether the file had no session before. */
bool op_db_writer_is_first(const struct op_db_writer *writer);
/* Whether the file has been removed or replaced. What is written to it then ends with the writer.
 */
bool op_db_writer_is_removed(const struct op_db_writer *writer);

/* How long to wait for another program's lock. At first it is ten seconds. */
void op_db_writer_set_patience(struct op_db_writer *writer, int milliseconds);
/* Returns the error which says that another program holds a lock on the file. */
_error_ struct op_error *op_db_writer_locked_out(const struct op_db_writer *writer);

/*
 * Marks the last run as finished, in a transaction of its own. This is for a snapshot, which nobody
 * will add to.
 */
struct op_error *op_db_end_last_run(struct op_db_writer *writer);

/* Begins a transaction. If another program's lock outlasts the patience, the writer fails. */
void op_db_begin(struct op_db_writer *writer);
/*
 * Begins a transaction unless one is open. Returns false if another program holds a lock, which is
 * no failure. Once it has returned true, no lock can get in the way of the commit.
 */
bool op_db_try_begin(struct op_db_writer *writer);
/* Writes the rows that are waiting, and commits. Returns the writer's first failure, if any. */
struct op_error *op_db_commit(struct op_db_writer *writer);

/* These three replace the row @id or, if @id is 0, add a row. They return the row's ID. */
u32 op_db_put_run(struct op_db_writer *writer, u32 id, const struct op_run *run);
u32 op_db_put_event(struct op_db_writer *writer, u32 id, const struct op_event_row *event);
u32 op_db_put_image(struct op_db_writer *writer, u32 id, const struct op_image_row *image);

/* Returns the ID of an image with this identity, or 0. */
u32 op_db_find_image(struct op_db_writer *writer, const char *identity);
/* Replaces any segment that @image has at the same offset. */
void op_db_add_segment(struct op_db_writer *writer, u32 image, const struct op_segment *segment);
/* Adds to the samples that the run has already lost to the same cause. */
void op_db_add_loss(struct op_db_writer *writer, const struct op_loss_row *loss);
/* Adds a warning for every report. Equal texts are kept once. */
void op_db_add_note(struct op_db_writer *writer, const char *text);
/* Returns the ID after the highest of any sample. Recent rows do not count. */
u32 op_db_next_sample_id(struct op_db_writer *writer);
/* Adds a packed sample under @sample->id, which must be above all so far. */
void op_db_add_sample(struct op_db_writer *writer, const struct op_whole_sample *sample);
/* Adds @sample to an equal, unpacked row of an earlier transaction. Returns false without one. */
bool op_db_merge_sample(struct op_db_writer *writer, const struct op_whole_sample *sample);
/* Adds the times of one CPU's samples, which they name by ID. Times are kept to the microsecond. */
void op_db_add_times(struct op_db_writer *writer, const struct op_time_row *times, size_t count,
		     s64 tick_ns);
void op_db_add_stall(struct op_db_writer *writer, const struct op_stall_row *row);
/* Adds the count of a single call, which old sessions have in place of stacks. */
void op_db_add_arc(struct op_db_writer *writer, const struct op_sample_row *arc);
/* Saves a copy of the binary with @build_id, and replaces any earlier copy. */
void op_db_add_file(struct op_db_writer *writer, const char *build_id, const void *bytes,
		    size_t size);

/*
 * These five return the ID of an equal row, and add the row if there is none. They may miss an
 * equal location or frame of the same transaction, which only costs room.
 */
u32 op_db_object(struct op_db_writer *writer, const struct op_object_row *object);
/*
 * With @is_new, these three add the row without a search. That is for a caller who expects no equal
 * row; if there is one, it only costs room.
 */
u32 op_db_symbol(struct op_db_writer *writer, const struct op_symbol_row *symbol, bool is_new);
u32 op_db_location(struct op_db_writer *writer, const struct op_location_row *location,
		   bool is_new);
u32 op_db_task(struct op_db_writer *writer, const struct op_task_row *task, bool is_new);
/*
 * Set *@is_new if the row of the calling frame has only just been added, which spares the search.
 * On return, *@is_new says whether the row of this frame was added.
 */
u32 op_db_frame(struct op_db_writer *writer, const struct op_frame_row *frame, bool *is_new);

/*
 * A row for each frame and count costs thousands of instructions. So while a workload runs, a
 * recorder writes them as recent rows, many to a page. Readers count those too. Settling turns
 * them into ordinary rows and packed pages.
 */
#define OP_DB_PAGE_ROWS 256

/*
 * A recent stack is a list of pieces, and a piece is a list of locations. Both are innermost first.
 * Each of these returns a number that stands for the new list until it is settled.
 */
u32 op_db_add_recent_piece(struct op_db_writer *writer, const u32 *locations, u32 count);
u32 op_db_add_recent_stack(struct op_db_writer *writer, const u32 *pieces, u32 count);
/*
 * Writes a page of samples with consecutive IDs, or replaces the one that starts with the same ID.
 * In place of frames they have numbers of recent stacks; one with the number 0 is a gap. With
 * @only_counts, nothing but counts and weights has changed since the page was last written.
 */
void op_db_put_recent_samples(struct op_db_writer *writer, const struct op_whole_sample *samples,
			      u32 count, bool only_counts);

/*
 * Promises that no later recent row refers to one so far, and that the later samples have IDs above
 * @last_sample. Settling then takes one such part at a time, which bounds its memory.
 */
void op_db_end_recent_part(struct op_db_writer *writer, u32 last_sample);

struct op_settling {
	/*
	 * Adds counts to equal rows, where there are any. The samples then lose their IDs, so no
	 * stored time may refer to them.
	 */
	bool merge;
	/* A later settling will merge counts into these samples. With neither flag, they are
	 * packed. */
	bool will_merge;
	/* If not NULL, this is called often while settling. It must not use the writer. */
	void (*keep_up)(void *context);
	void *context;
};

/*
 * Settles all recent rows, within the caller's transaction. The next recent stack has the number 1
 * again.
 */
void op_db_settle(struct op_db_writer *writer, const struct op_settling *how);

/*
 * Calls @find for the address of each location of @image. Where it returns a symbol's ID and not 0,
 * the location gets that symbol.
 */
void op_db_name_locations(struct op_db_writer *writer, u32 image,
			  u32 (*find)(void *context, u64 address), void *context);

#endif
