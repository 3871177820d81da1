/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code as text, through libopcodes. Addresses get names, also those of relocations. */
#ifndef OP_OPANNOTATE_DISASSEMBLER_H
#define OP_OPANNOTATE_DISASSEMBLER_H

#include "lib/symbols/binary.h"

struct op_disassembler;

/* @options are those of objdump -M, or NULL. @ret stays NULL for an unknown architecture. */
struct op_error *op_disassembler_create(struct op_binary *binary, const char *options,
					struct op_disassembler **ret);
void op_disassembler_destroy(struct op_disassembler *self);
/* As objdump names it. */
const char *op_disassembler_format(const struct op_disassembler *self);
/* The instruction at @offset of @code, which starts at @vma. Returns its length, at least 1. */
size_t op_disassemble(struct op_disassembler *self, const struct op_machine_code *code, u64 vma,
		      size_t offset, FILE *out);

#endif
