/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The layouts of opreport --diff. */
#ifndef OP_RENDER_COMPARISON_H
#define OP_RENDER_COMPARISON_H

#include <jansson.h>

#include "lib/profile/comparison.h"
#include "lib/render/view.h"

typedef struct op_error *op_comparison_renderer(const struct op_comparison *comparison,
						const struct op_view *view);

op_comparison_renderer op_render_comparison, op_render_comparison_json, op_render_comparison_html;
/* These two use only the comparison's profiles. */
op_comparison_renderer op_render_latency_diff, op_render_latency_diff_json;

/* Prints the headers and warnings of both profiles, and says what the intervals rest on. */
void op_comparison_print_header(const struct op_comparison *comparison, FILE *out);

#endif
