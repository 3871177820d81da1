/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Load the module and mount oprofilefs, and undo that. Each step may be done already. */
#ifndef OP_DRIVER_MODULE_H
#define OP_DRIVER_MODULE_H

#include "lib/base/error.h"

struct op_module_state {
	bool loaded;
	bool has_mount_point;
	bool mounted;
};

/* Returns what is set up now. */
struct op_module_state op_module_state(void);
/* Loads the module and mounts oprofilefs. Leaves nothing behind if it fails. */
struct op_error *op_module_set_up(void);
/* Unmounts, removes the mount point and unloads, each only if @state does not have it. */
struct op_error *op_module_restore(struct op_module_state state);

#endif
