/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which parts of a profile its selected samples and calls refer to. */
#ifndef OP_PROFILE_USED_H
#define OP_PROFILE_USED_H

#include "lib/profile/profile.h"

/* Each returns a flag for each frame or site, or NULL without memory. The caller frees it. */
bool *op_used_frames(const struct op_profile *profile);
bool *op_used_sites(const struct op_profile *profile);

#endif
