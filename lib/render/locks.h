/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_LOCKS_H
#define OP_RENDER_LOCKS_H

#include "lib/profile/lock_tally.h"
#include "lib/render/amount.h"
#include "lib/render/view.h"

#define OP_LOCK_FIGURES_SIZE (4UL * OP_AMOUNT_SIZE)

/*
 * Prints the first @limit locks that reach the view's threshold, without a header. Sets *@first,
 * unless that is NULL, to the name of the first one if there is any.
 */
struct op_error *op_locks_print(struct op_profile *profile, const struct op_view *view,
				size_t limit, const char **first);
/* The columns of the time, the count and the longest wait. */
const char *op_lock_figures_text(char text[OP_LOCK_FIGURES_SIZE], const struct op_lock_row *row);

#endif
