/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A JIT's jit-PID.dump. Linux describes it in jitdump-specification.txt. */
#ifndef OP_SYMBOLS_JIT_DUMP_H
#define OP_SYMBOLS_JIT_DUMP_H

#include "lib/base/table.h"
#include "lib/symbols/symtab.h"

#define OP_JIT_CODE_SIZE_BITS 24

/* A zeroed one has read nothing. */
struct op_jit_dump {
	struct op_symtab functions; /* in the order of the file; one that has moved comes again */
	OP_ARRAY(struct op_jit_time { u64 ns; }) times; /* of those; they never go back */
	struct op_table by_index;
	u64 offset; /* of the next record */
	bool has_monotonic_times;
};

bool op_is_jit_dump(const char *path);
/* Whether @path is one of the files that 'perf inject --jit' makes of such a dump. */
bool op_is_injected_code(const char *path);
/* Reads the whole records that have been added since the last call. Returns false without memory.
 */
bool op_jit_dump_read(struct op_jit_dump *dump, FILE *file);
void op_jit_dump_deinit(struct op_jit_dump *dump);

#endif
