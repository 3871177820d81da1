/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPCONTROL_CHECK_H
#define OP_OPCONTROL_CHECK_H

#include "lib/base/error.h"

/*
 * opcontrol --check: tries each sampler and clock on a load of known shares, and prints a line for
 * each. Fails if one of them is wrong. It leaves the machine as it found it.
 */
struct op_error *op_check(void);

#endif
