/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function names that a session lacks, and a report can still find in files. */
#ifndef OP_PROFILE_LATE_NAMES_H
#define OP_PROFILE_LATE_NAMES_H

#include "lib/profile/profile.h"

/* A step of selecting. Looks only for the names of the selected samples. */
struct op_error *op_late_names_find(struct op_profile *profile);

#endif
