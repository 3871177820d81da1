/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls into and out of each function. */
#ifndef OP_RENDER_CALLS_H
#define OP_RENDER_CALLS_H

#include "lib/profile/tally.h"

struct op_calls {
	struct op_tally by_callee;
	struct op_tally by_caller;
};

#define _cleanup_calls_ _cleanup_(op_calls_deinit)

/* @like gives the profile, the columns, and whether rows have owners. Deinit must always follow. */
struct op_error *op_calls_init(struct op_calls *calls, const struct op_tally *like);
void op_calls_deinit(struct op_calls *calls);

#endif
