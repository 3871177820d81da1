/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Borrow the profiler for one run, and leave the machine as it was, however we end. */
#ifndef OP_DRIVER_LOAN_H
#define OP_DRIVER_LOAN_H

#include "lib/driver/module.h"
#include "lib/driver/setup.h"

struct op_loan {
	struct op_module_state module;
	struct op_driver_snapshot settings;
	pid_t daemon;
	int lifeline; /* becomes readable if the daemon ends */
	int guardian;
};

/* Starts the daemon, paused. Refuses if a profile is running. Leaves nothing behind if it fails. */
struct op_error *op_loan_begin(struct op_loan *loan, const struct op_setup *setup);
struct op_error *op_loan_end(struct op_loan *loan);

#endif
