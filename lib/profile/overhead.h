/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much of a profile shows the profiler itself. */
#ifndef OP_PROFILE_OVERHEAD_H
#define OP_PROFILE_OVERHEAD_H

#include "lib/profile/profile.h"

/* Warns if our own processes took much of the busy time that is selected. */
void op_overhead_judge(struct op_profile *profile);

#endif
