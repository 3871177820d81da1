/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /proc/kallsyms, line by line. It is slow to read, and may hide its addresses. */
#ifndef OP_SYMBOLS_KALLSYMS_FILE_H
#define OP_SYMBOLS_KALLSYMS_FILE_H

#include "lib/base/strings.h"
#include "lib/base/text.h"
#include "lib/symbols/symtab.h"

/* Set @path and perhaps the next three, and zero the rest. */
struct op_kallsyms_file {
	const char *path;
	/* op_kallsyms_file_read_kernel() adds the code that was made at run time, without sizes. */
	struct op_symtab *bpf;
	struct op_symtab *trampolines;
	/* Either reader keeps the list for struct op_image_row here, also if addresses are hidden.
	 */
	struct op_strings *strings;
	const char *scheduler;
	struct op_text scheduler_so_far;
	enum {
		OP_BEFORE_SCHEDULER,
		OP_IN_SCHEDULER,
		OP_AFTER_SCHEDULER
	} part;
	FILE *file;
	u64 address;
	const char *name;
	const char *module; /* empty for the kernel itself */
	unsigned int flags; /* enum op_symbol_flags */
	/* op_kallsyms_file_read_kernel() sets these to _text, _stext and _etext. */
	u64 image_start;
	u64 text_start;
	u64 text_end;
	char line[1024];
};

/* Steps to the next function. Returns false, and closes the file, at the end. */
bool op_kallsyms_file_next(struct op_kallsyms_file *file);
/* The same, but also where addresses are hidden. They are then 0. */
bool op_kallsyms_file_next_name(struct op_kallsyms_file *file);
/* Reads no further than to the end of the scheduler's functions. */
void op_kallsyms_file_read_scheduler(struct op_kallsyms_file *file);
/*
 * Fills @symtab with the kernel's own functions, by their distance from _stext. Returns false if
 * their addresses are hidden, or without memory.
 */
bool op_kallsyms_file_read_kernel(struct op_kallsyms_file *file, struct op_symtab *symtab);

#endif
