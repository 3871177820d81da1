/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code as text, through libopcodes. Addresses get names, also those of relocations. */
#ifndef OP_OPANNOTATE_DISASSEMBLER_H
#define OP_OPANNOTATE_DISASSEMBLER_H

#include "lib/symbols/binary.h"

struct op_disassembler;

/*
 * @options are those of objdump -M, or NULL. They and @binary, which must have a code file, must
 * outlive the disassembler. For an unknown architecture, this succeeds and leaves *@ret as it is.
 * If *@ret has been set, the caller destroys it even after an error.
 */
struct op_error *op_disassembler_create(struct op_binary *binary, const char *options,
					struct op_disassembler **ret);
void op_disassembler_destroy(struct op_disassembler *self);
/* Returns the name of the file format, as objdump gives it. */
const char *op_disassembler_format(const struct op_disassembler *self);
/*
 * Prints the instruction at @offset of @code, which starts at @vma. With a NULL @out, it prints
 * nothing. Returns the instruction's length, which is at least 1.
 */
size_t op_disassemble(struct op_disassembler *self, const struct op_machine_code *code, u64 vma,
		      size_t offset, FILE *out);

#endif
