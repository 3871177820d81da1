/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the functions of a program or library: from its symbols, stubs and unwind entries. */
#ifndef OP_SYMBOLS_FUNCTIONS_H
#define OP_SYMBOLS_FUNCTIONS_H

#include "lib/symbols/elf_symbols.h"
#include "lib/symbols/finder.h"

/*
 * Adds the functions of @binary, which is at @path, and sorts @symtab. A stripped binary gets them
 * from its debug file, if that is found. Otherwise some names may be empty; see stand_in.h.
 */
struct op_error *op_elf_read_symbols(struct op_symtab *symtab, const struct op_elf *binary,
				     const char *path, const struct op_segments *segments);
/* The same for files that a search has found. The code file must be among them. */
struct op_error *op_found_read_symbols(struct op_symtab *symtab, const struct op_found *found,
				       const struct op_segments *segments);

#endif
