/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the report of --calls that others use too. */
#ifndef OP_RENDER_LATENCY_H
#define OP_RENDER_LATENCY_H

#include "lib/profile/call_tally.h"
#include "lib/render/view.h"

/* Prints the table's first @limit rows, without a header. *@top gets the first's name, or NULL. */
struct op_error *op_latencies_print(struct op_profile *profile, const struct op_view *view,
				    size_t limit, const char **top);
/* Returns a new JSON object with the figures of @row, or NULL without memory. */
json_t *op_latency_json(const struct op_call_row *row);

#endif
