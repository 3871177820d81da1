/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of whole sessions, and the warnings that they call for. */
#ifndef OP_PROFILE_OVERVIEW_H
#define OP_PROFILE_OVERVIEW_H

#include "lib/profile/profile.h"

/* A step of loading. Fills in the profile's overview from all samples, and adds the warnings. */
void op_overview_compute(struct op_profile *profile);
/* The last step of selecting. Adds the warnings that depend on what is shown. */
void op_overview_judge_selection(struct op_profile *profile);
/* Whether the kernel has run code with interrupts off that @event may have missed. */
bool op_event_is_blind(const struct op_profile *profile, const struct op_event_row *event);

#endif
