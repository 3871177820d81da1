// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/render/calls.h"

struct op_error *op_calls_init(struct op_calls *calls, const struct op_tally *like)
{
	struct op_error *err;

	calls->by_callee = (struct op_tally){
		.profile = like->profile,
		.row_axes = OP_AXIS(SYMBOL) | OP_AXIS(CALLER) | (like->row_axes & OP_AXIS(OWNER)),
		.column_axes = like->column_axes,
		.children = true,
		.with_arcs = true,
	};
	err = op_tally_fill(&calls->by_callee);
	calls->by_caller = (struct op_tally){ .profile = like->profile };
	op_array_for_each(row, &calls->by_callee.rows) {
		if (!err && !op_array_push(&calls->by_caller.rows, *row))
			err = op_error_no_memory();
	}
	op_tally_group(&calls->by_callee, OP_GROUP_FUNCTION);
	op_tally_group(&calls->by_caller, OP_GROUP_CALLER);
	return err;
}

void op_calls_deinit(struct op_calls *calls)
{
	op_tally_deinit(&calls->by_callee);
	op_tally_deinit(&calls->by_caller);
}
