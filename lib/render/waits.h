/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two tables of a selection of wall time, without a header. */
#ifndef OP_RENDER_WAITS_H
#define OP_RENDER_WAITS_H

#include "lib/profile/wait_tally.h"
#include "lib/render/amount.h"
#include "lib/render/view.h"

/* Prints the time of the first @limit commands in each state. */
struct op_error *op_states_print(struct op_profile *profile, size_t limit, FILE *out);
/* Prints the first @limit waits that reach the view's threshold. */
struct op_error *op_waits_print(struct op_profile *profile, const struct op_view *view,
				size_t limit);
const char *op_wait_count_text(char text[OP_AMOUNT_SIZE], const struct op_wait_row *row);

#endif
