/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opcontrol does. */
#ifndef OP_OPCONTROL_ACTIONS_H
#define OP_OPCONTROL_ACTIONS_H

#include "tools/opcontrol/options.h"

/* Any action but --run and --list-events, as root. */
struct op_error *op_act(const struct op_request *request);
struct op_error *op_dump_unprivileged(void);
/* *@status is the one to exit with, also after an error. */
struct op_error *op_run(const struct op_request *request, int *status);

#endif
