/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the samples that a query asks for. */
#ifndef OP_PROFILE_SELECT_H
#define OP_PROFILE_SELECT_H

#include "lib/profile/profile.h"

#define OP_HOW_TO_GET_CGROUPS \
	"record on a machine that has cgroup 2 mounted; perf record needs --all-cgroups"

/*
 * Replaces the profile's selection, by the filters that its query has now. Finds the names that the
 * selected samples need, and leaves the session as it is.
 */
struct op_error *op_profile_select(struct op_profile *profile);

/* Whether @sample passes the filter @contexts, which is as in struct op_query. */
bool op_sample_in_contexts(const struct op_sample_row *sample, unsigned int contexts);

#endif
