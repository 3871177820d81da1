/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Drop the samples that the query does not ask for. */
#ifndef OP_PROFILE_SELECT_H
#define OP_PROFILE_SELECT_H

#include "lib/profile/profile.h"

/* The first needs no function names, and spares the work of finding those that are not needed. */
struct op_error *op_select_samples(struct op_profile *profile);
struct op_error *op_select_by_function(struct op_profile *profile);

/* @contexts are those of struct op_query. */
bool op_sample_in_contexts(const struct op_sample_row *sample, unsigned int contexts);

#endif
