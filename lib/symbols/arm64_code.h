/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The vDSO of arm64 has no unwind entries, and its leaf functions set up no frame. So its rules are
 * read from its instructions, which is sound only for plain compiled code such as that.
 */
#ifndef OP_SYMBOLS_ARM64_CODE_H
#define OP_SYMBOLS_ARM64_CODE_H

#include "lib/symbols/eh_program.h"

#define OP_ARM64_INSTRUCTION_SIZE 4

/*
 * Gives @take the rule of each instruction that an exported function of @file can reach, in no
 * order. Returns false without memory.
 */
bool op_arm64_code_find_rules(const struct op_elf *file, op_rule_taker *take, void *context);

#endif
