/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The saved settings. The file looks like shell, and is only ever read as data. */
#ifndef OP_OPCONTROL_DAEMONRC_H
#define OP_OPCONTROL_DAEMONRC_H

#include "tools/opcontrol/settings.h"

/* Reads the newest settings: those that wait for the daemon's end, if there are any. */
struct op_error *op_daemonrc_load(struct op_settings *settings, bool with_pending);
/* With @pending, for the next daemon. */
struct op_error *op_daemonrc_save(const struct op_settings *settings, bool pending);
/* No daemon runs, so the pending settings become the settings. */
void op_daemonrc_promote(void);

#endif
