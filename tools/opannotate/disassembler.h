/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Machine code as text, through libopcodes. Addresses get names, also those of relocations. */
#ifndef OP_OPANNOTATE_DISASSEMBLER_H
#define OP_OPANNOTATE_DISASSEMBLER_H

#include "lib/symbols/binary.h"
#include "lib/symbols/kept_code.h"

struct op_disassembler;

/* The code of one function. */
struct op_function_code {
	struct op_machine_code text;
	const struct op_kept_function *kept; /* if it is from the session */
	struct op_binary *binary; /* with kept code, NULL unless a file has the function too */
	u64 vma; /* in that binary */
};

/*
 * Makes one for @code, and for other code of its image that comes from the same place. @options are
 * those of objdump -M, or NULL. They and the binary must outlive the disassembler. For an unknown
 * architecture, this succeeds and leaves *@ret as it is. If *@ret has been set, the caller destroys
 * it even after an error.
 */
struct op_error *op_disassembler_create(const struct op_function_code *code, const char *options,
					struct op_disassembler **ret);
void op_disassembler_destroy(struct op_disassembler *self);
/* Returns the name of the file format, as objdump gives it. */
const char *op_disassembler_format(const struct op_disassembler *self);
/*
 * Prints the instruction at @offset of @code. With a NULL @out, it prints nothing. Returns the
 * instruction's length, which is at least 1.
 */
size_t op_disassemble(struct op_disassembler *self, const struct op_function_code *code,
		      size_t offset, FILE *out);

#endif
