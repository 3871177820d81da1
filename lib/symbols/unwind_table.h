/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_UNWIND_TABLE_H
#define OP_SYMBOLS_UNWIND_TABLE_H

#include <oprofile/unwind_table.h>

#include "lib/symbols/elf_file.h"

/*
 * Makes the unwind table of a 64-bit @file for x86-64 or arm64, which the caller frees. *@ret is
 * NULL for any other file, and for one that has nothing to say.
 */
struct op_error *op_unwind_table_build(const struct op_elf *file, struct op_unwind_table **ret);

#endif
