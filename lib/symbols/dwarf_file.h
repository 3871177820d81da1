/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the DWARF of a binary, in whichever form it has. */
#ifndef OP_SYMBOLS_DWARF_FILE_H
#define OP_SYMBOLS_DWARF_FILE_H

#include "lib/symbols/binary.h"

/*
 * Returns the DWARF, which @binary owns, or NULL. If all or a part of it is there and cannot be
 * used, ->debug_trouble then says why.
 */
Dwarf *op_binary_dwarf(struct op_binary *binary);
/*
 * Gives the part of @unit that has its functions: the unit itself or, with split DWARF, the one in
 * its .dwo file. Returns false, and sets ->debug_trouble, if they cannot be had.
 */
bool op_dwarf_unit_contents(struct op_binary *binary, Dwarf_Die *unit, Dwarf_Die *ret);

/* Whether code at @address is code that the linker has dropped. Only a module has any at 0. */
static inline bool op_dwarf_is_dropped(const struct op_binary *binary, u64 address)
{
	return !address && binary->kind != OP_IMAGE_MODULE;
}

#endif
