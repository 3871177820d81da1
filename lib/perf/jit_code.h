/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which function of a jitdump was at an address at the time of a sample. */
#ifndef OP_PERF_JIT_CODE_H
#define OP_PERF_JIT_CODE_H

#include "lib/collect/sample.h"
#include "lib/perf/machine.h"
#include "lib/symbols/jit_dump.h"

struct op_jit_code;

/* The dump of the process @pid is at @path, which must last. Returns NULL without memory. */
struct op_jit_code *op_jit_code_create(struct op_images *images, const struct op_machine *machine,
				       u32 pid, const char *path);
/* Its image can name nothing after this. @jit may be NULL. */
void op_jit_code_destroy(struct op_jit_code *jit);
/* Goes to @time, and returns how many functions the dump has up to then. */
u64 op_jit_code_seek(struct op_jit_code *jit, u64 time);
/* Returns false if no function is known to be at @address at that time. */
bool op_jit_code_find(struct op_jit_code *jit, u64 address, struct op_frame *ret);
/* Gives the process's other generated code the dump's names, without regard to times. */
void op_jit_code_finish(struct op_jit_code *jit);

#endif
