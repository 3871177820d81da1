/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows that the table, JSON and CSV have in common. Their columns are the events. */
#ifndef OP_RENDER_ROWS_H
#define OP_RENDER_ROWS_H

#include "lib/render/view.h"

struct op_rows {
	struct op_tally tally;
	int axes[OP_NR_PUBLIC_AXES + 1]; /* those to show, with what they imply; ends with -1 */
};

#define _cleanup_rows_ _cleanup_(op_rows_deinit)

/* Deinit must follow in any case. */
struct op_error *op_rows_init(struct op_rows *rows, struct op_profile *profile,
			      const struct op_view *view);
void op_rows_deinit(struct op_rows *rows);
/* Whether the cell reaches the threshold, and is not empty. */
bool op_rows_show(const struct op_rows *rows, const struct op_row *row, size_t column,
		  const struct op_view *view);

#endif
