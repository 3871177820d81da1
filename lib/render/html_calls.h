/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_HTML_CALLS_H
#define OP_RENDER_HTML_CALLS_H

#include <jansson.h>

#include "lib/profile/profile.h"

/* Returns the list of calls that page/calls.js describes, or NULL without memory. */
json_t *op_page_calls(struct op_profile *profile);

#endif
