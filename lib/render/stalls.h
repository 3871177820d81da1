/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_RENDER_STALLS_H
#define OP_RENDER_STALLS_H

#include "lib/profile/stalls.h"
#include "lib/render/view.h"

/* Prints one line about the stalls of over 10 ms, if there are any, and sets *@has_any. */
struct op_error *op_stalls_mention(struct op_profile *profile, FILE *out, bool *has_any);
/* Returns a new object, or NULL. */
json_t *op_stall_json(struct op_profile *profile, const struct op_stall *stall);

#endif
