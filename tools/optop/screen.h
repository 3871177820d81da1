/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPTOP_SCREEN_H
#define OP_OPTOP_SCREEN_H

#include "tools/optop/live.h"

/* Runs the view on the terminal, until the user quits or @signals is readable. */
struct op_error *op_screen_run(struct op_live *live, s64 period, int signals);

#endif
