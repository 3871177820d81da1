/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sheet's tree as a flame graph that hangs from the top. */
#ifndef OP_OPTOP_FLAME_H
#define OP_OPTOP_FLAME_H

#include "tools/optop/sheet.h"

/* Draws it into @height rows of the screen, from @y on. */
void op_flame_draw(struct op_sheet *sheet, int y, int height);
/* Moves the cursor by an arrow key. */
void op_flame_move(struct op_sheet *sheet, int key);

#endif
