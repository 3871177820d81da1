/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line on the terminal for work that turns out to be long. Silent anywhere else. */
#ifndef OP_BASE_PROGRESS_H
#define OP_BASE_PROGRESS_H

#include "lib/base/util.h"

/*
 * Replaces the line on standard error. It shows nothing for the first half second, and then at most
 * ten lines a second.
 */
_printf_(1, 2) void op_progress_show(const char *format, ...);
/* Erases the line. Call it before printing anything else. */
void op_progress_clear(void);

#endif
