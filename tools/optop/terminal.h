/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPTOP_TERMINAL_H
#define OP_OPTOP_TERMINAL_H

#include <curses.h>

#include "lib/base/error.h"

#define OP_KEY_ESCAPE 27

/* Takes the terminal over, for single keys. On success, op_terminal_end() must follow. */
struct op_error *op_terminal_begin(SCREEN **ret);
void op_terminal_end(SCREEN *terminal);

#endif
