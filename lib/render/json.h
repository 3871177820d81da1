/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the JSON report that other formats use too. Each returns NULL without memory. */
#ifndef OP_RENDER_JSON_H
#define OP_RENDER_JSON_H

#include <jansson.h>

#include "lib/render/view.h"

/* Returns a new JSON string of someone else's text, escaped as op_print_text() would print it. */
json_t *op_json_text(const char *text);
/* Returns the names on the stack of @frame, outermost first. */
json_t *op_json_stack(struct op_profile *profile, u32 frame);
/* Returns a new object with all that a report's header says. The warnings then count as printed. */
json_t *op_json_header(struct op_profile *profile);
/* Lists the triggers in the slice and, if the query asks for them, the lines of the log. */
json_t *op_json_markers(const struct op_profile *profile);
/* Prints and releases @root. A NULL @root gives the error for a lack of memory. */
struct op_error *op_json_print(json_t *root, FILE *out);
/* Gives @object the fields that @key has on @axis. Returns 0 unless memory has run out. */
int op_json_add_axis(json_t *object, struct op_profile *profile, const struct op_key *key,
		     enum op_axis axis, const struct op_view *view);

#endif
