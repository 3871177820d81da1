/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stubs through which a program calls the functions of libraries. No symbol names them. */
#ifndef OP_SYMBOLS_PLT_H
#define OP_SYMBOLS_PLT_H

#include "lib/symbols/elf_symbols.h"

#define OP_PLT_SUFFIX "@plt"

/* The names of the sections that hold them, and then NULL. */
extern const char *const op_plt_sections[];

/*
 * Adds "FUNCTION@plt" to the sorted @symtab for each stub of x86-64 or arm64 in @binary, and sorts
 * it again. It is by file offset or, without @segments, by address. Returns false without memory.
 */
bool op_plt_add_symbols(struct op_symtab *symtab, const struct op_elf *binary,
			const struct op_segments *segments);

#endif
