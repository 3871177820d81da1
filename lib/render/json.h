/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the JSON report that other formats use too. Each returns NULL without memory. */
#ifndef OP_RENDER_JSON_H
#define OP_RENDER_JSON_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* Someone else's text, as op_print_text() would print it. */
json_t *op_json_text(const char *text);
/* An object with all that the header of a report says. */
json_t *op_json_header(struct op_profile *profile);
/* Prints and releases @root. */
struct op_error *op_json_print(json_t *root, FILE *out);

#endif
