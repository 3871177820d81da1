/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_JIT_MAP_H
#define OP_SYMBOLS_JIT_MAP_H

#include "lib/symbols/symtab.h"

/*
 * Fills the empty @symtab from the lines "START SIZE NAME" in @text, which this changes. The table
 * is sorted afterwards. Returns false without memory.
 */
bool op_jit_map_parse(struct op_symtab *symtab, char *text);
/* Does the same for @entries, which are in the order of their lines, and which it sorts. */
bool op_jit_names_merge(struct op_symtab *symtab, struct op_symtab *entries);

#endif
