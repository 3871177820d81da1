/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_PROFILE_SCHEDULER_FRAMES_H
#define OP_PROFILE_SCHEDULER_FRAMES_H

#include "lib/profile/profile.h"

/*
 * Makes the stack of each wait in profile->wall end in the function that waits, and that of its
 * waker in the function that wakes. Returns false without memory.
 */
bool op_scheduler_frames_drop(struct op_profile *profile);

#endif
