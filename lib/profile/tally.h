/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Samples added up into the rows and columns of a report. */
#ifndef OP_PROFILE_TALLY_H
#define OP_PROFILE_TALLY_H

#include "lib/profile/profile.h"

enum op_axis {
	OP_BY_IMAGE,
	OP_BY_SYMBOL,
	OP_BY_LINE,
	OP_BY_COMMAND,
	OP_BY_APPLICATION,
	OP_BY_CPU,
	OP_BY_TID,
	OP_BY_CONTEXT,
	OP_BY_EVENT,
	OP_BY_STATE,
	OP_BY_WAKER,
	OP_BY_LOCK,
	OP_BY_TIME,
	OP_BY_TGID,
	OP_BY_ADDRESS,
	OP_BY_CGROUP,
	OP_BY_ORIGIN,
	OP_BY_SYSCALL,
	OP_BY_REQUESTER,
	OP_BY_CACHE,
	OP_BY_FIELD,
	OP_NR_PUBLIC_AXES,
	OP_BY_OWNER = OP_NR_PUBLIC_AXES, /* see op_profile_owner() */
	OP_BY_CALLER, /* makes a row of each call: the function, and the one that called it */
};

#define OP_AXIS(name) (1U << OP_BY_##name)

extern const char *const op_axis_names[OP_NR_PUBLIC_AXES];

/* Fields that are no axis are 0. A symbol implies its image, and a line or address its symbol. */
struct op_key {
	u64 address;
	const char *file;
	const char *command;
	const char *cgroup;
	const char *origin;
	const char *syscall;
	const char *requester;
	const char *waker;
	const char *lock;
	const char *object; /* a cache, or the value of a field */
	u32 line;
	u32 image;
	u32 function;
	u32 owner;
	u32 application;
	u32 cpu;
	u32 tid;
	u32 tgid;
	u32 context; /* with OP_SAMPLE_IRQS_OFF */
	u32 event;
	u32 caller;
	u32 caller_owner;
	u32 state;
	u32 interval;
};

struct op_cell {
	struct {
		u32 row; /* its number in the tally's table */
		u32 column;
	} key;
	u64 self;
	u64 total; /* with the samples of callees, if asked for */
	/* Those two are weights, and these the numbers of their samples. */
	u64 self_count;
	u64 total_count;
};

struct op_row {
	struct op_key key;
	u32 site; /* one of those in the row */
	u32 last_sample;
	/*
	 * Only the cells that samples fell in, ordered by column: with a column for each thread,
	 * nearly all are empty. Use op_row_cell(), unless the tally has just one column.
	 */
	const struct op_cell *cells;
	size_t nr_cells;
	struct op_cell earliest; /* most rows have no other cell, and so need no second look-up */
};

struct op_column {
	struct op_key key;
	u64 samples;
};

enum op_grouping {
	OP_GROUP_FUNCTION,
	OP_GROUP_CALLER,
	OP_GROUP_OWNER /* for rows that have no function; in a group, they keep their order */
};

struct op_tally {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	unsigned int row_axes;
	unsigned int column_axes;
	bool children;
	/* The calls of old sessions count too, though never as a row's own samples. */
	bool with_arcs;

	OP_ARRAY(struct op_column) columns;
	OP_ARRAY(struct op_row *) rows; /* most samples first */
	struct op_table table;
	struct op_table cells; /* of the rows that have several */
	unsigned int differing_axes;
	enum op_grouping grouping;
};

struct op_group {
	struct op_row **first;
	struct op_row **end;
};

#define _cleanup_tally_ _cleanup_(op_tally_deinit)

/*
 * Adds up the profile's selection. The tally then has at least one column. Deinit must follow in
 * any case.
 */
struct op_error *op_tally_fill(struct op_tally *tally);
void op_tally_deinit(struct op_tally *tally);
/* Returns the row's cell in @column. A cell that no sample fell in reads as zero. */
const struct op_cell *op_row_cell(const struct op_row *row, size_t column);
/* Adds the row's own samples to @sums, which has a number for each column. */
void op_row_add_to(const struct op_row *row, u64 *sums);
/*
 * Reorders the rows so that the functions below can find a group. Within a group, rows are ordered
 * by thread, address and samples.
 */
void op_tally_group(struct op_tally *tally, enum op_grouping grouping);
/*
 * Returns the rows of @function and @owner or, with OP_GROUP_CALLER, the rows of the calls that
 * @function makes. An argument that is no axis of the rows must be 0.
 */
struct op_group op_tally_find_group(const struct op_tally *tally, u32 function, u32 owner);

/* Does the same for the function and owner of @key, but returns only the rows of its thread. */
struct op_group op_tally_find_thread(const struct op_tally *tally, const struct op_key *key);

#define op_for_each_in_group(row, tally, function, owner)                                 \
	for (struct op_row **row = op_tally_find_group(tally, function, owner).first,     \
			   **row##_end = op_tally_find_group(tally, function, owner).end; \
	     (row) != row##_end; (row)++)

/*
 * Returns the axes of the classic reports' columns: events, and the CPUs and threads that were to
 * be kept apart and are not merged again.
 */
unsigned int op_tally_class_axes(const struct op_profile *profile);
/* Whether the columns differ on the axis OP_BY_EVENT, _CPU, _TID or _TGID. */
bool op_tally_columns_differ(const struct op_tally *tally, enum op_axis axis);
/* Fills in the key that the innermost frame of @sample has on @axes. */
void op_key_of(struct op_profile *profile, unsigned int axes, const struct op_sample_row *sample,
	       struct op_key *key);
/* Returns the value of @key on one of those four axes. */
u32 op_key_class(const struct op_key *key, enum op_axis axis);
/*
 * Returns the text of @key on one of the public axes. It is never NULL, and lasts as long as the
 * profile.
 */
const char *op_key_text(struct op_profile *profile, const struct op_key *key, enum op_axis axis,
			bool long_names);

/* Returns when the interval of @key starts. */
static inline double op_key_seconds(const struct op_profile *profile, const struct op_key *key)
{
	return (double)key->interval * (double)profile->timeline.interval / NSEC_PER_SEC;
}

static inline double op_percent(u64 part, u64 whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
