// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/driver/control.h"
#include "lib/driver/prior_state.h"

struct op_error *op_prior_state_init(struct op_prior_state *state)
{
	*state = (struct op_prior_state){ .module = op_module_state() };
	return state->module.mounted ? op_driver_snapshot_take(&state->settings) : NULL;
}

void op_prior_state_deinit(struct op_prior_state *state)
{
	free(state->settings.text);
	state->settings.text = NULL;
}

struct op_error *op_prior_state_restore(const struct op_prior_state *state)
{
	/* Someone else may have begun a profile since ours ended. */
	if (op_control_daemon_pid() || op_driver_in_use())
		return NULL;
	if (state->module.mounted && op_driver_mounted())
		return op_driver_snapshot_restore(&state->settings);
	return op_module_restore(state->module);
}
