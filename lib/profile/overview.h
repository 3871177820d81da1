/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of whole sessions, and the warnings that they call for. */
#ifndef OP_PROFILE_OVERVIEW_H
#define OP_PROFILE_OVERVIEW_H

#include "lib/profile/profile.h"

void op_overview_compute(struct op_profile *profile);

/* Whether the samples of @event stand for time, and not for a number of events. */
bool op_event_is_time(const struct op_event_row *event);
/* Nanoseconds or events for each sample that is taken, by the rate that was reached. */
double op_event_weight(const struct op_profile *profile, const struct op_event_row *event);
/* Samples a second on each CPU, for all the events of a class; 0 if that is not known. */
double op_event_rate(const struct op_profile *profile, u32 event_class);

#endif
