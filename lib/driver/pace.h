/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module's struct op_pace_status says about a run. */
#ifndef OP_DRIVER_PACE_H
#define OP_DRIVER_PACE_H

#include "lib/driver/driver.h"

/* Returns the name of nmi-timer's clock, or an empty string for any other sampler. */
const char *op_pace_clock_name(const struct op_pace_status *status);
/*
 * Returns how many of the ticks between @then and @now would have to move to other times or CPUs to
 * make the rate even. No share of the profile is off by more than that for want of an even rate.
 */
u64 op_pace_uneven_ticks(const struct op_pace_status *now, const struct op_pace_status *then);

#endif
