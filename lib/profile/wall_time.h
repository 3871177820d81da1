/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the time of each thread, as samples whose weights are nanoseconds. */
#ifndef OP_PROFILE_WALL_TIME_H
#define OP_PROFILE_WALL_TIME_H

#include "lib/profile/profile.h"

/*
 * Makes profile->wall from the session's waits, totals and CPU samples, if the query needs that.
 * Fails if it asks for waits and the session has none.
 */
struct op_error *op_wall_time_build(struct op_profile *profile);

#endif
