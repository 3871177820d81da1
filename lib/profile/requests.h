/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives the samples and waits of deferred work to whoever has asked for it. */
#ifndef OP_PROFILE_REQUESTS_H
#define OP_PROFILE_REQUESTS_H

#include "lib/profile/profile.h"

/*
 * A step of loading, after op_spans_index(). Those samples get rows of their own. Such a row's task
 * has a ->requester, and is a target if that is one. Its stack goes on in the requester's. Returns
 * false without memory.
 */
bool op_requests_assign(struct op_profile *profile);
/* Returns the requester's command, "[unknown]", or "-" for a row that is no deferred work. */
const char *op_requester_text(const struct op_profile *profile, const struct op_sample_row *sample);

#endif
