/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The triggers of an incident, and the lines of the kernel's log. */
#ifndef OP_RENDER_MARKERS_H
#define OP_RENDER_MARKERS_H

#include "lib/render/view.h"

/* Prints the rule, and what met it. A line of the log may hold addresses, so it needs @with_log. */
void op_trigger_print(const struct op_marker_row *trigger, bool with_log, FILE *out);
/* Prints the last @limit lines of the log that lie in the query's slice, each after @prefix. */
void op_kernel_log_print(const struct op_profile *profile, size_t limit, const char *prefix,
			 FILE *out);
bool op_marker_is_in_slice(const struct op_profile *profile, const struct op_marker_row *marker);

#endif
