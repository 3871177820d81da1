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
	OP_NR_PUBLIC_AXES,
	OP_BY_OWNER = OP_NR_PUBLIC_AXES, /* see op_profile_owner() */
	OP_BY_ADDRESS,
	OP_BY_TGID,
	OP_BY_CALLER, /* makes a row of each call: the function, and the one that called it */
};

#define OP_AXIS(name) (1U << OP_BY_##name)

extern const char *const op_axis_names[OP_NR_PUBLIC_AXES];

/* Fields that are no axis are 0. A symbol implies its image, and a line its symbol. */
struct op_key {
	u64 address;
	const char *file;
	const char *command;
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
};

struct op_cell {
	u64 self;
	u64 total; /* with the samples of callees, if asked for */
};

struct op_row {
	struct op_key key;
	u32 site; /* one of those in the row */
	u32 last_sample;
	struct op_cell cells[];
};

struct op_column {
	struct op_key key;
	u64 samples;
};

enum op_grouping {
	OP_GROUP_FUNCTION,
	OP_GROUP_CALLER
};

struct op_tally {
	/* Set these, and zero the rest. */
	struct op_profile *profile;
	unsigned int row_axes;
	unsigned int column_axes;
	bool children;
	bool with_arcs; /* the calls of old sessions count too, though never as a row's own samples
			 */

	OP_ARRAY(struct op_column) columns;
	OP_ARRAY(struct op_row *) rows; /* most samples first */
	struct op_table table;
	enum op_grouping grouping;
};

struct op_group {
	struct op_row **first;
	struct op_row **end;
};

#define _cleanup_tally_ _cleanup_(op_tally_deinit)

struct op_error *op_tally_fill(struct op_tally *tally);
void op_tally_deinit(struct op_tally *tally);
/* Reorders the rows so that a group can be found. In one, they go by address, then by samples. */
void op_tally_group(struct op_tally *tally, enum op_grouping grouping);
struct op_group op_tally_find_group(const struct op_tally *tally, u32 function, u32 owner);

#define op_for_each_in_group(row, tally, function, owner)                                 \
	for (struct op_row **row = op_tally_find_group(tally, function, owner).first,     \
			   **row##_end = op_tally_find_group(tally, function, owner).end; \
	     (row) != row##_end; (row)++)

/* Events, and the CPUs and threads that were to be kept apart and are not merged again. */
unsigned int op_tally_class_axes(const struct op_profile *profile);
/* Whether the columns differ on the axis OP_BY_EVENT, _CPU, _TID or _TGID. */
bool op_tally_columns_differ(const struct op_tally *tally, enum op_axis axis);
u32 op_key_class(const struct op_key *key, enum op_axis axis);
/* The text of one of the public axes. */
const char *op_key_text(struct op_profile *profile, const struct op_key *key, enum op_axis axis,
			bool long_names);

static inline double op_percent(u64 part, u64 whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
