/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows that the table, JSON and CSV have in common. Their columns are the events. */
#ifndef OP_RENDER_ROWS_H
#define OP_RENDER_ROWS_H

#include "lib/render/view.h"

struct op_rows {
	struct op_tally tally;
	int axes[OP_NR_PUBLIC_AXES + 1]; /* those to show, with what they imply; ends with -1 */
	u64 *event_totals; /* by class, if the event is an axis of the rows; else NULL */
};

#define _cleanup_rows_ _cleanup_(op_rows_deinit)

/* Adds up the profile's selection by the axes of @view. Deinit must follow in any case. */
struct op_error *op_rows_init(struct op_rows *rows, struct op_profile *profile,
			      const struct op_view *view);
void op_rows_deinit(struct op_rows *rows);
/* Whether the cell reaches the threshold, and is not empty. */
bool op_rows_show(const struct op_rows *rows, const struct op_row *row, size_t column,
		  const struct op_view *view);
/* Returns a bit for each axis that the rows of @view have. */
unsigned int op_view_axes(const struct op_view *view);
/* Also lists them in their order, and then -1. */
unsigned int op_view_list_axes(const struct op_view *view, int axes[OP_NR_PUBLIC_AXES + 1]);
/* These two return the event of a cell, and the weight that the cell is a share of. */
const struct op_event_row *op_rows_event(const struct op_rows *rows, const struct op_row *row,
					 size_t column);
u64 op_rows_whole(const struct op_rows *rows, const struct op_row *row, size_t column);

#endif
