/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One sampler's profile of the module's built-in load, beside the load's own times. */
#ifndef OP_OPCONTROL_TRIAL_H
#define OP_OPCONTROL_TRIAL_H

#include "lib/driver/setup.h"

struct op_trial {
	bool refused; /* the error is the module's reason why this sampler does not work here */
	struct op_status status;
	struct op_check_load truth;
	u64 samples; /* in the load; the next two are parts of it */
	u64 irqs_off;
	u64 irqs_on;
};

/* Samples the load for about a second. oprofilefs must be mounted, and its buffer closed. */
struct op_error *op_trial_run(struct op_trial *trial, const struct op_setup *setup);

#endif
