/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each run has its own rows of events. Those that are the same event form a class. */
#ifndef OP_PROFILE_EVENT_CLASSES_H
#define OP_PROFILE_EVENT_CLASSES_H

#include "lib/profile/profile.h"

/* A step of loading: fills event_classes and event_totals. Returns false without memory. */
bool op_events_classify(struct op_profile *profile);

#endif
