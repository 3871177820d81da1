/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of a stack that most of some samples share. */
#ifndef OP_PROFILE_COMMON_FRAME_H
#define OP_PROFILE_COMMON_FRAME_H

#include "lib/profile/profile.h"

struct op_weighted_frame {
	u32 frame;
	double weight;
};

typedef OP_ARRAY(struct op_weighted_frame) op_weighted_frames;

/*
 * Returns the innermost frame whose path of functions at least @needed of the weight passes, and
 * that weight. @needed must be over half of all. If no root has so much, it returns the heaviest of
 * @frames.
 */
struct op_weighted_frame op_common_frame(struct op_profile *profile,
					 const op_weighted_frames *frames, double needed);

#endif
