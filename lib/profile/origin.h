/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sample's origin is the function of a program on whose behalf the sampled code ran. */
#ifndef OP_PROFILE_ORIGIN_H
#define OP_PROFILE_ORIGIN_H

#include "lib/profile/profile.h"

/*
 * Returns the name of the innermost user function outside the C library or, if the stack has none,
 * of the innermost one in it. One without a name gives way to a caller in its file. Without user
 * code, or in an interrupt, the origin is a word in brackets. Equal texts have equal addresses.
 */
const char *op_origin_text(struct op_profile *profile, const struct op_sample_row *sample);

#endif
