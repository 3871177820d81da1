/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_JIT_MAP_H
#define OP_SYMBOLS_JIT_MAP_H

#include "lib/symbols/symtab.h"

/*
 * Fills the empty @symtab from the lines "START SIZE NAME" in @text, which this changes. The table
 * is sorted afterwards. Returns false without memory.
 */
bool op_jit_map_parse(struct op_symtab *symtab, char *text);

#endif
