/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_DRIVER_HOLDERS_H
#define OP_DRIVER_HOLDERS_H

#include "lib/base/error.h"

enum op_holding {
	OP_HOLDS_FILESYSTEM, /* a file, working directory or other mount of oprofilefs */
	OP_HOLDS_COUNTERS, /* perf events; the NMI watchdog counts too */
};

/* Adds a hint to @error for each holder, and returns @error. */
_error_ struct op_error *op_holders_add(struct op_error *error, enum op_holding what);

#endif
