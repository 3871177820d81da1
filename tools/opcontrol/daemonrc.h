/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The saved settings. The file looks like shell, and is only ever read as data. */
#ifndef OP_OPCONTROL_DAEMONRC_H
#define OP_OPCONTROL_DAEMONRC_H

#include "tools/opcontrol/settings.h"

/*
 * Reads the saved settings into @settings. With @with_pending, it prefers those that wait for the
 * daemon's end, if there are any. A missing file is no error.
 */
struct op_error *op_daemonrc_load(struct op_settings *settings, bool with_pending);
/* Saves @settings. With @pending, they wait in another file until the running daemon has ended. */
struct op_error *op_daemonrc_save(const struct op_settings *settings, bool pending);
/* Makes the pending settings, if any, the saved ones. Call it only while no daemon runs. */
void op_daemonrc_promote(void);

#endif
