/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of file that an inspecting process reads. Each gives up its privileges before parsing.
 */
#ifndef OP_COLLECT_READERS_H
#define OP_COLLECT_READERS_H

#include "lib/collect/inspection.h"

struct op_reading {
	struct op_inspection_request request;
	int file; /* O_PATH, or -1 */
	int answer;
	bool announced;
	struct op_inspection_result result;
	struct op_symtab symtab;
	int copy; /* a file to send along whole, or -1 */
};

typedef struct op_error *op_reader(struct op_reading *reading);

op_reader op_read_program, op_read_module, op_read_jit_map, op_read_vdso32;

/* Also tells the recorder that the slow part, which is reaching the file, is over. */
struct op_error *op_reading_drop_privileges(struct op_reading *reading);
/* Takes the identity, the segments and the functions of a program. */
struct op_error *op_reading_parse(struct op_reading *reading, const struct op_elf *binary);

#endif
