/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the program of one entry of .eh_frame, and turns what it says into rules. */
#ifndef OP_SYMBOLS_EH_PROGRAM_H
#define OP_SYMBOLS_EH_PROGRAM_H

#include <oprofile/unwind_table.h>

#include "lib/symbols/eh_frame.h"

/* DWARF's numbers for the registers of an architecture. */
struct op_eh_registers {
	u64 sp, fp, spare, link;
	u64 count; /* of the general registers, which come first */
};

/* Takes the rule that holds from @address on. */
typedef void op_rule_taker(void *context, u64 address, const struct op_unwind_rule *rule);

/* Gives rules for all of @entry to @take, in the order of their addresses. */
void op_eh_program_run(const struct op_eh_frame *frame, const struct op_eh_entry *entry,
		       const struct op_eh_registers *registers, op_rule_taker *take, void *context);

#endif
