/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_SYMBOLS_DEMANGLE_H
#define OP_SYMBOLS_DEMANGLE_H

#include "lib/base/util.h"

enum op_demangling {
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_SMART
};

/* Returns the demangled name as allocated text, or NULL if @symbol is to stay as it is. */
char *op_demangle(const char *symbol, enum op_demangling how);
/* The length of @name without what a compiler adds to copies and parts: ".isra.0", ".cold". */
size_t op_name_stem_length(const char *name);

#endif
