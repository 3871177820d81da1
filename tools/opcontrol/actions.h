/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opcontrol does. */
#ifndef OP_OPCONTROL_ACTIONS_H
#define OP_OPCONTROL_ACTIONS_H

#include "tools/opcontrol/options.h"

/* Carries out any action but --run and --list-events, under the command lock. It needs root. */
struct op_error *op_act(const struct op_request *request);
/* Carries out --dump for a user who is not root, and waits for the daemon to finish it. */
struct op_error *op_dump_unprivileged(void);
/* Carries out --run. *@status is the one to exit with, also after an error. */
struct op_error *op_run(const struct op_request *request, int *status);

#endif
