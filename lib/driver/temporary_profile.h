/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile that lasts only as long as the program that starts it. The machine is left as it was,
 * however that program ends.
 */
#ifndef OP_DRIVER_TEMPORARY_PROFILE_H
#define OP_DRIVER_TEMPORARY_PROFILE_H

#include "lib/driver/prior_state.h"

struct op_temporary_profile {
	struct op_prior_state before;
	pid_t daemon;
	int lifeline; /* becomes readable if the reader of the buffer ends */
	/* A socket to the process that cleans up if this one is killed. */
	int guardian;
};

/* Starts the daemon, paused. Refuses if a profile is running. Leaves nothing behind if it fails. */
struct op_error *op_temporary_profile_begin(struct op_temporary_profile *temporary,
					    const struct op_setup *setup);
/* Shuts the daemon down, and restores the machine. Call it only after a begin that succeeded. */
struct op_error *op_temporary_profile_end(struct op_temporary_profile *temporary);

/*
 * The same without a daemon, for a caller that opens the buffer itself. It holds the command lock
 * from before the begin until after the end.
 */
struct op_error *op_temporary_module_begin(struct op_temporary_profile *temporary);
struct op_error *op_temporary_module_end(struct op_temporary_profile *temporary);

#endif
