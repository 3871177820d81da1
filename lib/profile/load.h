/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The life of a profile. */
#ifndef OP_PROFILE_LOAD_H
#define OP_PROFILE_LOAD_H

#include "lib/profile/profile.h"

/*
 * Loads the sessions of @query, and selects the samples that it asks for. @query must outlive
 * @profile. Deinit must follow in any case.
 */
struct op_error *op_profile_init(struct op_profile *profile, const struct op_query *query);
void op_profile_deinit(struct op_profile *profile);

#endif
