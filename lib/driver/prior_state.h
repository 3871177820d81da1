/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module and its settings as they were before a profile, to put them back afterwards. */
#ifndef OP_DRIVER_PRIOR_STATE_H
#define OP_DRIVER_PRIOR_STATE_H

#include "lib/driver/module.h"
#include "lib/driver/setup.h"

struct op_prior_state {
	struct op_module_state module;
	struct op_driver_snapshot settings; /* empty unless oprofilefs was mounted */
};

/* Records the present state. op_prior_state_deinit() must follow, also after a failure. */
struct op_error *op_prior_state_init(struct op_prior_state *state);
void op_prior_state_deinit(struct op_prior_state *state);
/*
 * Puts the recorded state back, unless a daemon runs or someone has the buffer open. The caller
 * holds the command lock.
 */
struct op_error *op_prior_state_restore(const struct op_prior_state *state);

#endif
