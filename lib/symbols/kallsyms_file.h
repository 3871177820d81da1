/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /proc/kallsyms, line by line. It is slow to read, and may hide its addresses. */
#ifndef OP_SYMBOLS_KALLSYMS_FILE_H
#define OP_SYMBOLS_KALLSYMS_FILE_H

#include "lib/symbols/symtab.h"

/* Set @path, and zero the rest. */
struct op_kallsyms_file {
	const char *path;
	FILE *file;
	u64 address;
	const char *name;
	const char *module; /* empty for the kernel itself */
	unsigned int flags; /* enum op_symbol_flags */
	u64 text_start; /* these two are set by op_kallsyms_file_read_kernel() */
	u64 text_end;
	char line[1024];
};

/* Steps to the next function. Returns false, and closes the file, at the end. */
bool op_kallsyms_file_next(struct op_kallsyms_file *file);
/* The kernel's own functions, by their distance from _stext. Returns false if they are hidden. */
bool op_kallsyms_file_read_kernel(struct op_kallsyms_file *file, struct op_symtab *symtab);

#endif
