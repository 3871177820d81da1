/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_HTML_TIMES_H
#define OP_RENDER_HTML_TIMES_H

#include "lib/render/view.h"

/*
 * Returns the Timeline of page/model.js for the profile's selection: null if there are no times,
 * and NULL without memory.
 */
json_t *op_page_timeline(struct op_profile *profile);
/* Writes when each selected row occurs, as members of the page's data. False without memory. */
bool op_page_write_times(const struct op_profile *profile, FILE *out);

#endif
