/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of whole sessions, and the warnings that they call for. */
#ifndef OP_PROFILE_OVERVIEW_H
#define OP_PROFILE_OVERVIEW_H

#include "lib/profile/profile.h"

/* A step of loading. Fills in the profile's overview from all samples, and adds the warnings. */
void op_overview_compute(struct op_profile *profile);

/* Whether @event takes its samples at intervals of time. */
static inline bool op_event_is_clock(const struct op_event_row *event)
{
	return event->unit == OP_UNIT_NANOSECONDS && !event->is_weighted;
}

/* How much of the event's unit a weight of 1 stands for. For a clock, by the rate reached. */
double op_event_scale(const struct op_profile *profile, const struct op_event_row *event);
/* Samples a second on each CPU, for all the events of a class; 0 if that is not known. */
double op_event_rate(const struct op_profile *profile, u32 event_class);

#endif
