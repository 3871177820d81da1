/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options --field and --weight of reports. */
#ifndef OP_PROFILE_FIELD_FILTER_H
#define OP_PROFILE_FIELD_FILTER_H

#include "lib/profile/profile.h"

/* Returns the name of the field that the session's samples have, or NULL. */
const char *op_session_field(const struct op_session *session);
/* Sets profile->field_values. Fails if the session has not kept what the query asks for. */
struct op_error *op_field_filter_prepare(struct op_profile *profile);
bool op_field_filter_passes(const struct op_profile *profile, const struct op_sample_row *sample);

#endif
