/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stripped file still says where its functions start and end, in its unwind entries. Such a
 * function gets a stand-in for a name: "liblzma+0x1a2b0", with the address that objdump shows.
 */
#ifndef OP_SYMBOLS_STAND_IN_H
#define OP_SYMBOLS_STAND_IN_H

#include <limits.h>

#include "lib/symbols/elf_symbols.h"

#define OP_STAND_IN_SIZE (NAME_MAX + sizeof("+0x0123456789abcdef"))

/*
 * Adds a symbol with an empty name to the sorted @symtab for each unwind entry of @binary that
 * has none, and sorts it again. Returns false without memory.
 */
bool op_stand_ins_add(struct op_symtab *symtab, const struct op_elf *binary,
		      const struct op_segments *segments);
/* Writes the stand-in for the function at the ELF @address of the file @path, and returns it. */
const char *op_stand_in_name(char name[OP_STAND_IN_SIZE], const char *path, u64 address);

#endif
