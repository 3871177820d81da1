/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a sheet on the terminal, and reads a line there. */
#ifndef OP_OPTOP_DISPLAY_H
#define OP_OPTOP_DISPLAY_H

#include "tools/optop/sheet.h"

/* How many of a sheet's lines the screen has room for. */
int op_display_room(void);
/* Scrolls to the cursor. @status goes at the bottom, in as many rows as it needs. */
void op_display_sheet(struct op_sheet *sheet, const char *status);
void op_display_status(const char *status);
/* Returns false if the user has given up. */
bool op_display_prompt(const char *prompt, char *text, size_t size);

#endif
