/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPERF_HOST_BPF_H
#define OP_OPERF_HOST_BPF_H

#include "lib/collect/dynamic_code.h"
#include "lib/symbols/symtab.h"

/*
 * Tells @code of the BPF programs and the trampolines that were there before us. The two tables
 * have their names and addresses, from kallsyms.
 */
void op_host_adopt_generated_code(struct op_dynamic_code *code, struct op_symtab *bpf,
				  struct op_symtab *trampolines);

#endif
